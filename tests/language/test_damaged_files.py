"""Whatever stands in any place of a workflow, the outcome is a module or diagnostics."""

import copy
import json
import random
from pathlib import Path

import pytest

import swfc
from swfc.compiler import Options, check_text
from swfc.source.diagnostics import Report
from swfc.source.reader import read_file

EXAMPLES = Path(__file__).parents[2] / "examples"
STRANGERS = [
    None,
    True,
    -1,
    1.5,
    "",
    "end",
    "${ . }",
    "${",
    [],
    [None],
    [[]],
    {},
    {"use": 1},
    [{"a": {}}],
    {"a": None},
]


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


def damaged(document, chance):
    document = copy.deepcopy(document)
    holder, key = chance.choice(list(places(document)))
    if chance.random() < 0.2:
        del holder[key]
    else:
        other, other_key = chance.choice(list(places(document)))
        holder[key] = copy.deepcopy(chance.choice(STRANGERS) if chance.random() < 0.8 else other[other_key])
    return document


def check(path, rounds):
    document, chance, refused = read_file(path, Report()).plain(), random.Random(path.name), 0
    for _ in range(rounds):
        text = json.dumps(damaged(document, chance), indent=1)
        try:
            assert callable(
                check_text(text, "damaged.json", path.parent, Options()).pick(None).imported().run
            )
        except swfc.CompileError as error:
            assert all(found.hint and found.line >= 1 for found in error.diagnostics), text
            refused += 1
    return refused


@pytest.mark.parametrize("name", ["approval", "checkout", "statement", "restock/restock"])
def test_damage(name):
    assert check(EXAMPLES / f"{name}.yaml", 100) > 30
