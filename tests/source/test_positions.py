import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.source.reading import read, spot


@pytest.mark.parametrize(
    ("text", "line", "column"),
    [
        ("a: one X", 1, 8),
        ("a: one  \n\n   two X", 3, 8),
        ("a: 'it''s X'", 1, 11),
        (r'a: "\t\x41\u00e9\U0001F600\ud83d\ude00X"', 1, 39),
        ('a: "one \\\n   \\ two\\  \n  X"', 3, 3),
        ("a: | # X\n  one\n\n    X", 4, 5),
        ("a: >-\n  one\n  two\n\n   more\n  X\n", 6, 3),
        ("a: &x !!str\n  |2\n    X", 3, 5),
        ("a: 😀\u2028X", 1, 6),
        ('{\n\t"a": "\\n\\ud83d\\ude00X"}', 2, 22),
    ],
)
def test_span_at_finds_the_character(text, line, column):
    node = read(text).value["a"]
    span = node.span_at(node.value.index("X"))
    assert (span.line, span.column, spot(span)) == (line, column, "X")


def test_span_at_covers_escapes_and_stops_at_the_line_end():
    node = read('a: "x\\ty z\n  w"').value["a"]
    assert spot(node.span_at(0, 3)) == "x\\ty"
    assert spot(node.span_at(4, 3)) == "z"
    assert spot(read('"ab\\\n  c"').span_at(0, 2)) == "ab"


@pytest.mark.parametrize("text", ["a: |\n  .x +\n\nb: 1", "a:\n  .x +\nb: 1"])
def test_the_end_of_a_string_is_on_its_last_line(text):
    node = read(text).value["a"]
    span = node.span_at(len(node.value))
    assert (span.line, span.column) == (2, 7)


class Dumper(yaml.CSafeDumper):
    pass


# PyYAML writes YAML 1.1, in which `1e3`, `09` and `0o7` need no quotes to be strings.
Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(""), list("+-.0123456789"))

STRING = "tag:yaml.org,2002:str"
TEXTS = st.text(
    st.sampled_from([*"abc019e.-+:?#,'\"\\/[]{}$é😀\t\x1b", " ", " ", " ", "\n", "\n"]), max_size=40
)
NUMBERS = st.integers() | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    TEXTS | NUMBERS | st.booleans() | st.none(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TEXTS, inner, max_size=4),
    max_leaves=8,
)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def check_positions(node):
    if isinstance(node.value, dict | list):
        for item in node.value.values() if isinstance(node.value, dict) else node.value:
            check_positions(item)
    elif isinstance(node.value, str):
        places = []
        for offset, character in enumerate(node.value):
            if not character.isspace():
                span = node.span_at(offset)
                written = spot(span)
                if node.style == "double" and written[0] == "\\":
                    assert read(f'a: "{written}"').plain() == {"a": character}
                else:
                    assert written == ("''" if (node.style, character) == ("single", "'") else character)
                places.append((span.line, span.column))
        assert places == sorted(set(places))


@SEEDED
@given(
    VALUES,
    st.sampled_from([None, "'", '"', "|", ">"]),
    st.booleans(),
    st.sampled_from([8, 80]),
    st.booleans(),
)
def test_yaml_reads_back(value, style, flow, width, unicode):
    Dumper.add_representer(str, lambda dumper, text: dumper.represent_scalar(STRING, text, style))
    options = {"default_flow_style": flow, "width": width, "allow_unicode": unicode}
    node = read(yaml.dump([value], Dumper=Dumper, sort_keys=False, **options))
    assert json.dumps(node.plain()) == json.dumps([value])
    check_positions(node)


@SEEDED
@given(VALUES, st.sampled_from([None, 2, "\t"]), st.booleans())
def test_json_reads_back(value, indent, ascii_only):
    node = read(json.dumps(value, indent=indent, ensure_ascii=ascii_only))
    assert json.dumps(node.plain()) == json.dumps(value)
    check_positions(node)
