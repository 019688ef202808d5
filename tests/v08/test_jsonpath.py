import json

import pytest

from tests.v08.writing import problems, run

DATA = {
    "name": "Ada",
    "odd-key": 1,
    "limit": 5,
    "lines": [
        {"sku": "a", "n": 2, "tags": ["x"]},
        {"sku": "B", "n": 9, "gift": None},
        {"sku": "c", "n": "7"},
    ],
}


def workflow(path):
    return f"""
    expressionLang: jsonpath
    constants: {{vat: 21}}
    functions: [{{name: read, type: expression, operation: {json.dumps(path)}}}]
    states:
      - {{name: A, type: operation, actions: [{{functionRef: read, actionDataFilter: {{toStateData: $.got}}}}], end: true}}
    """


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("$", DATA),
        ("name", "Ada"),
        ("$.odd-key", 1),
        ("$['lines'][-1].sku", "c"),
        ("$.name.deeper[3]", None),
        ("$.lines[*].sku", ["a", "B", "c"]),
        ("$.lines[*].gift", [None]),
        ("$.lines[1:].sku", ["B", "c"]),
        ("$.lines[0,2,8].sku", ["a", "c"]),
        ("$..n", [2, 9, "7"]),
        ("$.lines.length()", 3),
        ("$..n.sum()", 11),
        ("$.lines[?(@.n > 5)].sku", ["B"]),
        ("$.lines[?(@.n < $.limit || @.gift)].sku", ["a", "B"]),
        ("$.lines[?(!@.tags && @.sku != 'c')].sku", ["B"]),
        ("$.lines[?(@.sku in ['a', 'c'])].n", [2, "7"]),
        ("$.lines[?(@.sku =~ /b/i)].n", [9]),
        ("$.lines[?(@.tags contains 'x')].n", [2]),
        ("$.[?(@.name == 'Ada')].limit", [5]),
        ("$.[?(@.absent < 3)]", []),
        ("$CONST.vat", 21),
        ("$.name has $.lines[0].n.", "Ada has 2."),
        ("""$['"; error("x")']""", None),
    ],
)
def test_paths(path, value):
    assert run(workflow(path), DATA)["got"] == value


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("$.a[", "jsonpath-syntax"),
        ("$.a | b", "jsonpath-syntax"),
        ("$.a.lenght()", "unknown-function"),
        ("$" + "[?(@" * 30, "limit"),
    ],
)
def test_a_bad_path_is_an_error_on_its_line(path, code):
    assert problems(workflow(path)) == [(code, 4)]
