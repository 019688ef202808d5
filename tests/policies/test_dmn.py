import asyncio
import itertools
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import swfc
from swfc_runtime import WorkflowError
from tests.cascade.applications import evaluating
from tests.policies.models import decision, model, table, text
from tests.workflows import ERRORS, diagnostics, fault, load, run


def decide(source, given, **fields):
    return run(evaluating({"source": source, **fields}), given)


def found_in(source, folder):
    (folder / "rules.dmn").write_text(source, encoding="utf-8")
    return diagnostics(evaluating({"file": "rules.dmn"}), folder)


@pytest.mark.parametrize(
    ("cell", "matching", "others"),
    [
        ("-", [None, 1, "a"], []),
        ("", [None, 1], []),
        ("1", [1, 1.0], [True, "1", None]),
        ("true", [True], [1, "true", None]),
        ("null", [None], [0, "", False]),
        ("not(null)", [0, ""], [None]),
        ("< 10", [9.99, -1], [10, "5", None, True, [1]]),
        (">= -.5", [-0.5], [-0.6]),
        ("!= 3", [4, None], [3]),
        ("[1..5]", [1, 5], [0, 6]),
        ("(1..5)", [1.5], [1, 5]),
        ("]1..5[", [2], [1, 5]),
        ("[1.5..2.5), > 9, 7", [1.5, 7, 10], [2.5, 9]),
        ('"a,b", "Zoë \\"Z\\""', ["a,b", 'Zoë "Z"'], ["a", None]),
        ('not("a", "b")', ["c", None], ["a", "b"]),
        ("not(< 3, > 5)", [3, 5], [2, 6, None, "4"]),
        ('["a".."c"]', ["b"], ["d", 1]),
        ("<= limit * 2", [20], [21]),
        ("0.1 + 0.2", [0.3], [0.30000000000000004]),
        ("teams", ["red"], ["green"]),
        ("[1, 2]", [2], [3]),
        ("? > 1 and ? < limit", [5], [1, 10, None]),
        ('< date("2030-02-01")', ["2030-01-31"], ["2030-02-01", "soon", 5]),
        ('[@"2030-01-01"..@"2030-01-01" + @"P1M"]', ["2030-02-01"], ["2030-02-02"]),
        ('date and time("2030-01-01T12:00:00Z")', ["2030-01-01T13:00:00+01:00"], ["2030-01-01T13:00:00Z"]),
        ('> time("09:00:00")', ["09:00:01"], ["08:59:00"]),
        ('>= duration("P1D")', ["PT24H"], ["PT23H", "P1Y"]),
    ],
)
def test_cells(cell, matching, others):
    module = load(evaluating({"source": model(table(["x"], [f"{cell} | true"], defaults=["false"]))}))
    for value, wanted in [*((each, True) for each in matching), *((each, False) for each in others)]:
        given = {"x": value, "limit": 10, "teams": ["red", "blue"]}
        assert asyncio.run(module.run(given)) is wanted, value


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("price * 3", 3.3),
        ("100 / 3 * 3", 100),
        ("2 + 3 * -2 ** 2 - 1", 13),
        ("1 / 0", None),
        ('price + "a"', None),
        ('"a" + "b"', "ab"),
        ("Start Date + Profit and Loss.per year", "2031-01-31"),
        ('date(Start Date) + duration("P1M")', "2030-02-28"),
        ('date("2030-03-01") - date(Start Date)', "P29D"),
        ('(date("2030-03-01") - Start Date).days', 29),
        ('@"2030-01-01T00:00:00Z" - @"PT90M"', "2029-12-31T22:30:00Z"),
        ('@"PT1H" * -1.5', "-PT1H30M"),
        ("Start Date.year", 2030),
        ('if price between 1 and 2 then "in" else "out"', "in"),
        ("if missing > 1 then 1 else 2", 2),
        ("[price in [1..2], price in (3, > 4), missing > 1 or true, missing > 1 and true, not(true)]", [True, False, True, None, False]),
    ],
)  # fmt: skip
def test_expressions(expression, wanted):
    given = {"price": 1.1, "Start Date": "2030-01-31", "Profit and Loss": {"per year": "P1Y"}}
    source = model('<inputData name="Profit and Loss"/>', text("literalExpression", expression))
    assert json.dumps(decide(source, given)) == json.dumps(wanted)


@pytest.mark.parametrize(
    ("policy", "wanted"),
    [
        ("FIRST", 0.2),
        ("PRIORITY", 0.4),
        ("RULE ORDER", [0.2, 0.1, 0.4]),
        ("OUTPUT ORDER", [0.4, 0.2, 0.1]),
        ("COLLECT", [0.2, 0.1, 0.4]),
        ("COLLECT/SUM", 0.7),
        ("COLLECT/MIN", 0.1),
        ("COLLECT/MAX", 0.4),
        ("COLLECT/COUNT", 3),
    ],
)
def test_hit_policies(policy, wanted):
    rules, values = ["> 0 | 0.2", "> 1 | 0.1", "> 9 | 0.9", "> 2 | 0.4"], ["0.9, 0.4, 0.2, 0.1"]
    assert decide(model(table(["x"], rules, policy, values=values)), {"x": 3}) == wanted
    assert decide(model(table(["x"], rules, policy, values=values)), {"x": 0}) is None
    assert decide(model(table(["x"], rules, policy, values=values, defaults=["-1"])), {"x": 0}) == -1


def test_several_outputs_rank_from_the_left_and_have_defaults():
    rules = ['> 0 | "low" | 1', '> 0 | "high" | 1', '> 0 | "high" | 2']
    logic = table(["x"], rules, "PRIORITY", ["a", "b"], ['"high", "low"', "2, 1"], ['"none"'])
    assert decide(model(logic), {"x": 1}) == {"a": "high", "b": 2}
    assert decide(model(logic), {"x": 0}) == {"a": "none", "b": None}


@pytest.mark.parametrize(("policy", "second"), [("UNIQUE", "1"), ("ANY", "true")])
def test_an_overlap_is_a_fault(policy, second):
    source = evaluating(
        {"source": model(table(["x"], ["> 0 | 1", "< 0 | 1", f"> limit | {second}"], policy))}
    )
    assert run(source, {"x": 1, "limit": 5}) == 1
    assert fault(source, {"x": 6, "limit": 5}).detail.startswith(
        f"Rules 1 and 3 of 'Result' match, but {policy}"
    )


def test_an_input_outside_its_values_is_a_fault():
    source = evaluating({"source": model(table(["x"], ["- | 1"], allowed='"a", "b"'))})
    assert run(source, {"x": "a"}) == run(source, {}) == 1
    assert fault(source, {"x": "c"}).type == ERRORS + "validation"


@pytest.mark.parametrize(
    ("kind", "one", "other", "overlap"),
    [
        ("number", "<= 3", ">= 3", True),
        ("number", "< 4", "> 3", True),
        ("integer", "< 4", "> 3", False),
        ("number", "[1..3)", "[3..5]", False),
        ("string", 'not("a")', 'not("b")', True),
        ("string", 'not("a")', '"a"', False),
        ("boolean", "not(true)", "not(false)", False),
        ("date", '< date("2030-01-02")', '> date("2030-01-01")', False),
        ("date", '<= date("2030-01-02")', '> date("2030-01-01")', True),
        ("number", "-", "null", True),
        ("number", "> limit", "> 1", False),
    ],
)
def test_an_overlap_that_is_certain_is_a_warning(kind, one, other, overlap, tmp_path):
    found = found_in(model(table([f"x: {kind}"], [f"{one} | 1", f"{other} | 2"])), tmp_path)
    assert [(each.code, each.severity, each.line) for each in found] == [
        ("overlapping-rules", "warning", 3)
    ] * overlap


def test_the_warning_agrees_with_trying_every_input(tmp_path):
    rng = random.Random(7)
    cells = ["-", "1", "2, 3", "< 2", ">= 2", "[1..2)", "(2..3]", "not(2)", "not([1..2])", "> 3"]
    inputs = [{"x": x / 2, "y": y / 2} for x, y in itertools.product(range(1, 8), repeat=2)]

    async def faults(module):
        results = await asyncio.gather(*map(module.run, inputs), return_exceptions=True)
        return any(isinstance(result, WorkflowError) for result in results)

    for _ in range(40):
        source = model(table(["x", "y"], [" | ".join([*rng.choices(cells, k=2), "1"]) for _ in range(2)]))
        assert bool(found_in(source, tmp_path)) == asyncio.run(faults(load(evaluating({"source": source}))))


CHAIN = model(
    decision(
        "Offer", table(["Risk Band.band", "fee"], ['"low" | - | fee * 2', '"high" | - | 0']), ["Risk Band"]
    ),
    decision(
        "Risk Band",
        table(["Age in Years"], ['< 30 | "high" | 2', '>= 30 | "low" | 1.1'], outputs=["band", "fee"]),
    ),
    '<inputData name="Age in Years"/>',
)


def test_decisions_feed_each_other():
    assert decide(CHAIN, {"Age in Years": 40}) == 2.2
    assert decide(CHAIN, {"Age in Years": 20}, rule="Risk Band") == {"band": "high", "fee": 2}


@pytest.mark.parametrize("name", ["cafe\u0301 size", "राशि", "金額", "line 2", "Applicant's Age", "in stock"])
def test_names(name):
    source = model(f'<inputData name="{name}"/>' * name.isascii(), table([name], ["> 1 | true"]))
    assert decide(source, {name: 2}) is True


def test_a_function_of_1x_can_name_a_policy(tmp_path):
    (tmp_path / "loan.dmn").write_text(CHAIN)
    workflow = """
    use: {functions: {offer: {call: loan.dmn}}}
    do:
      - price: {call: offer, with: {Age in Years: '${ .age }'}}
      - again: {call: 'loan.dmn#Risk Band', with: {Age in Years: '${ . }'}}
    """
    assert run(workflow, {"age": 40}, folder=tmp_path) == {"band": "high", "fee": 2}


def test_an_input_that_is_not_given_is_a_warning():
    (found,) = diagnostics(evaluating({"source": CHAIN}, parameters={"age in years": 1}))
    assert (found.code, found.hint) == ("missing-policy-input", "rename `age in years`")


def cell(content):
    return model(table(["x"], [f"{content} | 1"]))


BOMB = '<!DOCTYPE d [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><definitions>&b;</definitions>'
ONE = text("literalExpression", "1")


@pytest.mark.parametrize(
    ("source", "code", "at"),
    [
        (cell('< 5, starts with(?, "é")'), "unsupported-feel", "starts with"),
        (cell("some n in ns satisfies n > 1"), "unsupported-feel", "satisfies"),
        (cell("for n in ns return n"), "unsupported-feel", "return"),
        (cell("? instance of number"), "unsupported-feel", "instance"),
        (cell("ns[1]"), "unsupported-feel", "[1]"),
        (cell("{a: 1}"), "unsupported-feel", "{a"),
        (cell("\"é\", 'a'"), "feel-syntax", "'a'"),
        (cell('"a" or "b"'), "feel-syntax", '"a"'),
        (cell("> 1 && < 5"), "feel-syntax", "&amp;"),
        (cell('date("2030-02-30")'), "invalid-value", "date("),
        (model(table(["x"], ["1"])), "invalid-dmn", "<rule"),
        (model(table(["x"], [], "LAST")), "invalid-dmn", "<decisionTable"),
        (model(table(["x"], [], "PRIORITY")), "invalid-dmn", "<decisionTable"),
        (model(decision("A", "<context/>")), "invalid-dmn", "<context"),
        (model(decision("A", ONE, ["B"])), "undefined-name", "<requiredDecision"),
        (model(decision("A", ONE, ["A"])), "invalid-dmn", "<decision "),
        ("<definitions>\n<text>a < b</text>", "xml-syntax", " b<"),
        (BOMB, "xml-syntax", "[<!ENTITY"),
        ('<!DOCTYPE d SYSTEM "other.dtd"><definitions/>', "xml-syntax", "><definitions"),
    ],
)
def test_a_mistake_is_shown_in_the_model(source, code, at, tmp_path):
    (found,) = found_in(source, tmp_path)
    assert (found.file, found.code, found.severity) == ("rules.dmn", code, "error")
    assert source.split("\n")[found.line - 1][found.column - 1 :].startswith(at)


def test_one_of_several_final_decisions_must_be_named(tmp_path):
    (found,) = found_in(model(decision("A", ONE), decision("B", ONE)), tmp_path)
    assert found.hint.endswith("`A` or `B`")


def test_generated_tables_pass_mypy_and_ruff(tmp_path):
    rules = ['not("a") | true | > date("2030-01-01") | x', '"a", "b" | null | ? = end | if y then 1 else 2']
    logic = table(["x", "y", "end: date"], rules, "FIRST", allowed="not(1)")
    for name, source in {"chain": CHAIN, "first": model(logic)}.items():
        (tmp_path / f"{name}.py").write_text(
            swfc.compile_text(evaluating({"source": source})).modules["example"]
        )
    for tool in (
        ["mypy", "--follow-imports=silent"],
        ["ruff", "check", "--config=pyproject.toml", "--ignore=E501,I001"],
    ):
        done = subprocess.run(
            [sys.executable, "-m", *tool, tmp_path],
            cwd=Path(__file__).parents[2],
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout


def test_a_model_as_a_windows_editor_saves_it(tmp_path):
    plain = model(table(["durée"], ['<= 3 | "café"', '> 3 | "thé"']))
    prefixed = re.sub(r"<(/?)", r"<\1semantic:", plain).replace("xmlns=", "xmlns:semantic=")
    saved = f'<?xml version="1.0" encoding="UTF-16"?>\n{prefixed}'.replace("\n", "\r\n")
    (tmp_path / "My rules.v2.DMN").write_bytes(saved.encode("utf-8-sig"))
    assert run(evaluating({"file": "My rules.v2.DMN"}), {"durée": 4}, folder=tmp_path) == "thé"


@pytest.mark.parametrize("test", ["> 1,500", "<= 2,5", "1,000"])
def test_a_comma_in_a_number_is_a_warning(test, tmp_path):
    (found,) = found_in(cell(test), tmp_path)
    assert (found.severity, f"`{test}` as two tests" in found.message) == ("warning", True)


@pytest.mark.parametrize("test", ["1,2,30", "< 1, 500", '"1,000"', "<1,>5", "1,0.5"])
def test_other_commas_are_not(test, tmp_path):
    assert found_in(cell(test), tmp_path) == []


def test_each_mistake_after_accents_has_its_column(tmp_path):
    source = model(table(["n"], ['"é", ≤ 3 | "日本" + \u2013'] * 2))
    found = [(each.line, each.excerpt[each.column - 1], each.hint) for each in found_in(source, tmp_path)]
    mistakes = [("≤", "write `<=`"), ("\u2013", "write the plain hyphen `-`")]
    assert found == [(line, *mistake) for line in (2, 3) for mistake in mistakes]


def test_under_any_only_rules_with_other_known_outputs_clash(tmp_path):
    rules = ["> 1 | 1", "> 2 | n", "> 3 | 1.0", "> 4 | 2", "> 5 | 1"]
    found = found_in(model(table(["n"], rules, "ANY")), tmp_path)
    assert [each.message[:13] for each in found] == ["rules 1 and 4", "rules 4 and 5"]


def test_an_input_whose_accent_is_split_is_told_apart():
    source = model(table(["durée"], ["1 | 1"]))
    (found,) = diagnostics(evaluating({"source": source}, parameters={"dure\u0301e": 1}))
    assert r"'dur\xe9e' and the other 'dure\u0301e'" in found.hint
