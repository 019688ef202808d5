import copy
import random
from pathlib import Path

import pytest
import yaml

import swfc
from swfc.compiler import Options, check_text
from tests.v08.writing import problems

END = "{name: Z, type: inject, data: {}, end: true}"
UNDO = "{name: U, type: inject, data: {}, usedForCompensation: true}"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("states: []", "invalid-value"),
        (f"start: Y\nstates: [{END}]", "undefined-name"),
        ("states: [{name: A, type: delay, end: true}]", "invalid-value"),
        ("states: [{name: A, type: inject, data: {}, end: false}]", "missing-key"),
        ("states: [{name: A, type: inject, data: {}, end: true, transition: A}]", "conflicting-keys"),
        ("states: [{name: A, type: sleep, duration: 5s, end: true}]", "invalid-duration"),
        ("states: [{name: A, type: switch, dataConditions: [{condition: .a}]}]", "missing-key"),
        ("states: [{name: A, type: switch, dataConditions: [{condition: $.a, end: true}]}]", "jq-syntax"),
        (
            "states: [{name: A, type: switch, dataConditions: [{condition: 'fn:x', end: true}]}]",
            "undefined-name",
        ),
        ("states: [{name: A, type: event, onEvents: [], end: true}]", "invalid-value"),
        (
            "states: [{name: A, type: inject, data: {}, end: true, onErrors: [{errorRef: x, end: true}]}]",
            "undefined-name",
        ),
        (f"states: [{{name: A, type: inject, data: {{}}, transition: U}}, {UNDO}]", "compensation"),
        (
            f"states: [{{name: A, type: inject, data: {{}}, transition: Z, compensatedBy: Z}}, {END}]",
            "compensation",
        ),
        (f"functions: absent.json\nstates: [{END}]", "missing-file"),
        (f"functions: https://example.com/f.json\nstates: [{END}]", "missing-file"),
        (f"functions: [{{name: f, type: expression, operation: 'fn:f'}}]\nstates: [{END}]", "invalid-value"),
        (f"colour: red\nstates: [{END}]", "unknown-key"),
        (f"keepActive: true\nstates: [{END}]", "no-effect"),
        (f"states: [{END}, {UNDO}]", "unreachable"),
        (f"events: [{{name: e, type: t}}]\nstates: [{END}]", "unused"),
        ("states: [{name: A, type: inject, data: {a: '${ .b }'}, end: true}]", "not-evaluated"),
    ],
)
def test_a_mistake_is_reported_on_its_line(text, code, tmp_path):
    assert (code, 2) in problems(text, tmp_path)


def test_a_missing_file_of_definitions_is_one_error(tmp_path):
    text = (
        "functions: absent.json\nstates: [{name: A, type: operation, actions: [{functionRef: f}], end: true}]"
    )
    assert problems(text, tmp_path) == [("missing-file", 2)]


def test_any_damage_gives_a_diagnostic_or_a_module():
    original = yaml.safe_load((Path(__file__).parents[2] / "examples/booking/booking.sw.yaml").read_text())
    chance, outcomes = random.Random(8), set()

    def places(value):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    for _ in range(120):
        damaged = copy.deepcopy(original)
        owner, key = chance.choice(list(places(damaged)))
        owner[key] = chance.choice([None, 1.5, True, "", "Pay", "${", [], {}, [[]], {"a": {}}])
        try:
            check_text(yaml.safe_dump(damaged), "w.yaml", None, Options()).programs[0].imported()
            outcomes.add("module")
        except swfc.CompileError:
            outcomes.add("diagnostic")
    assert outcomes == {"module", "diagnostic"}
