from random import Random

import pytest

from swfc.expressions import tree as t
from swfc.expressions.jq import parse
from swfc.expressions.printer import show
from tests.jq import programs
from tests.jq.harness import DATA, closed


@pytest.mark.parametrize(
    ("text", "code", "spot", "hint"),
    [
        (".a * / 2", "jq-syntax", "/", "a value"),
        (".a == 'x'", "jq-syntax", "'", "double quotes"),
        (".a && .b", "jq-syntax", "&", "`and`"),
        ("map(.a", "jq-syntax", "(", "`)`"),
        ("if .a then 1", "jq-syntax", "if", "`end`"),
        ('test("\\d")', "jq-syntax", "\\d", "backslash"),
        ("1 < .a < 3", "jq-syntax", "<", "`and`"),
        (".name.trim()", "jq-syntax", "(", "| trim"),
        (".a | lenght", "unknown-function", "lenght", "`length`"),
        ('sub("a", "b")', "unknown-function", "sub", "`;`"),
        ("$contxt", "unknown-variable", "$contxt", "`$context`"),
        ("(1 as $x | 2), $x", "unknown-variable", "$x", "$context"),
        ("break $out", "unknown-label", "$out", "label $out"),
        ("@base46", "unknown-format", "@base46", "`@base64`"),
        ('test("(")', "bad-regex", "(", "plain"),
        ("env.HOME", "refused-jq", "env", "secret"),
        ("$ENV.HOME", "refused-jq", "$ENV", "secret"),
        ("input", "refused-jq", "input", "$input"),
        ('import "a" as a; 1', "refused-jq", "import", "def"),
        ("[" * 65 + "]" * 65, "limit", "[", "split"),
        pytest.param("1" + " + ." * 1001, "limit", "1", "split", id="chain"),
    ],
)
def test_problem(text, code, spot, hint):
    expr, (problem,) = parse(text, ["context"])
    assert expr is None
    assert (problem.code, text[problem.offset :][: problem.length]) == (code, spot)
    assert hint in problem.hint


def test_every_undefined_name_is_reported():
    assert [problem.offset for problem in parse("foo($a) + $b", [])[1]] == [0, 4, 10]


@pytest.mark.parametrize(
    "text", ["def env: 1; env", "1 as $ENV | $ENV", "{if: 1, end: 2,} # note", ".import"]
)
def test_accepted(text):
    assert parse(text, [])[1] == []


def test_binding_keeps_simple_things_simple():
    assert closed(".") == DATA
    assert closed("5") == t.Literal(5)
    assert closed(".a.b") == t.Index(t.Index(DATA, t.Literal("a")), t.Literal("b"))
    assert show(closed("[.[], $context.id, now]")) == "[%data[], %context.id, %flow.now()]"
    assert closed(".[]") == t.One(t.Iterate(DATA))


def test_what_is_shown_parses_again():
    for seed in range(200):
        text = show(parse(programs.program(Random(seed), 3), [])[0] or t.Identity())
        assert parse(text, [])[1] == [], text
