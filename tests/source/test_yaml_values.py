import pytest

from swfc.source.diagnostics import Report
from swfc.source.reader import read_text
from tests.source.reading import problem, problems, read, spot


@pytest.mark.parametrize(
    "text", ["on", "no", "12:30", "2024-01-02", "1_000", "0b1", "-0x1", "tRue", "1.2.3", "٣"]
)
def test_what_only_yaml_1_1_converts_is_a_string(text):
    assert read(f"a: {text}").plain() == {"a": text}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("010", 10),
        ("0o10", 8),
        ("0x10", 16),
        ("+7", 7),
        ("1e3", 1000.0),
        (".5", 0.5),
        ("1.", 1.0),
        ("True", True),
        ("FALSE", False),
        ("~", None),
        ("", None),
        ("123456789012345678901234567890", 123456789012345678901234567890),
        ("'1'", "1"),
        ("!!str 1", "1"),
        ("!!int '1'", 1),
        ("!!float 1", 1.0),
        ("!!null ''", None),
        ("!!seq [1]", [1]),
        ("{uri: http://h/x?a=b, when: .a?}", {"uri": "http://h/x?a=b", "when": ".a?"}),
        ("[?a, ::1, a:?b, {k: :v}]", ["?a", "::1", "a:?b", {"k": ":v"}]),
        ('{"k":1, "l" :2}', {"k": 1, "l": 2}),
        (r'"\/"', "/"),
        (r'"\ud83d\ude00"', "😀"),
        (r'"\\ud83d\\ude00"', r"\ud83d\ude00"),
        (r"'\ud83d\ude00'", r"\ud83d\ude00"),
        ("a\x85b \u2028 c\u2029d", "a\x85b \u2028 c\u2029d"),
        ('["\U000f0000", "\\U000F0001", ?x\u2028y]', ["\U000f0000", "\U000f0001", "?x\u2028y"]),
        ("\n\t\n\t# note\n  -\tx\n  - |\n    y\n    \t# kept\n    -\tz\n", ["x", "y\n\t# kept\n-\tz\n"]),
    ],
)
def test_values(text, value):
    found = read(f"a: {text}").plain()["a"]
    assert (found, type(found)) == (value, type(value))


def test_keys_are_strings_as_written():
    assert list(read("200: a\nnull: b\n1.10: c\n.inf: d\nTrue: e").value) == [
        "200",
        "null",
        "1.10",
        ".inf",
        "True",
    ]


def test_written_keeps_the_spelling():
    items = read("[1.10, 0x1F, True, ~, 'it''s', &a 010, *a]").value
    assert [item.written() for item in items] == ["1.10", "0x1F", "True", "~", "it's", "010", "010"]


@pytest.mark.parametrize(
    "text", ["---\na: 1", "%YAML 1.2\n---\na: 1\n...\n", "a: 1\n---\n# end\n", "\ufeffa: 1\r\n"]
)
def test_one_document_however_it_is_framed(text):
    assert read(text).plain() == {"a": 1}


def test_an_alias_keeps_the_key_of_its_use():
    entries = read("a: &shared\n  x: 1\nb: *shared\nc: [*shared]").value
    assert entries["b"].plain() == {"x": 1}
    assert (entries["b"].key_span.line, entries["b"].span.line) == (3, 2)
    assert entries["c"].value[0].key_span is None


def test_written_keys_win_over_merged_ones_and_earlier_merges_over_later():
    text = "a: &a {x: 1, y: 1, z: 1}\nb: &b {z: 2, w: 2}\nc:\n  x: 3\n  <<: [*a, *b]\n  y: 3\nd: {'<<': 1}"
    data = read(text).plain()
    assert data["c"] == {"x": 3, "y": 3, "z": 1, "w": 2}
    assert data["d"] == {"<<": 1}


def test_a_scalar_alias_can_be_a_key():
    assert read("a: &k 010\n*k : 2").plain() == {"a": 10, "010": 2}


def test_spans_skip_anchors_and_tags():
    node = read("é😀: &x !!str text").value["é😀"]
    assert (spot(node.key_span), spot(node.span)) == ("é😀", "text")


def test_every_recoverable_mistake_is_reported_and_the_tree_is_kept():
    report = Report()
    text = "a: 1\nb: .inf\n'a': 2\nc: !Ref x\nd: *nope\ne: {{ x }}\nf: {<<: 1}\ng: 7"
    data = read_text(text, "w.yaml", report).plain()
    assert (data["a"], data["g"]) == (1, 7)
    assert [(found.line, found.code) for found in report.diagnostics] == [
        (2, "not-json"),
        (3, "duplicate-key"),
        (4, "not-json"),
        (5, "yaml-syntax"),
        (6, "not-json"),
        (7, "yaml-syntax"),
    ]
    assert "`a`" in report.diagnostics[1].message
    assert "line 1" in report.diagnostics[1].message
    assert "${ .x }" in report.diagnostics[4].hint


@pytest.mark.parametrize(
    "text", ["-.inf", ".NaN", "1e999", "!!int x", "!!binary aGk=", "!!set {a}", "!!str [a]"]
)
def test_what_json_cannot_hold_is_an_error(text):
    assert problem(f"a: {text}").code == "not-json"


@pytest.mark.parametrize("text", ['a: "\\ud83d"', "a: b\x1b", "a: b\x7f"])
def test_bad_characters(text):
    assert problem(text).code == "bad-character"


def test_a_misspelt_alias_gets_a_guess():
    assert "`retry`" in problem("a: &retry 1\nb: *retyr").hint


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ('a: ${ "no. #1" }', 12),
        ("a: ! .ready", 4),
        ("{a:1}", 2),
        ("{a: Hello, world}", 12),
        ("a:\n  b:\xa0c", 3),
        ("\xa0a: 1", 1),
    ],
)
def test_silent_traps_draw_a_warning(text, column):
    found = problem(text)
    assert (found.severity, found.code, found.column) == ("warning", "yaml-trap", column)


def test_a_comment_after_a_whole_expression_is_no_trap():
    assert problems("a: ${ .x } # was ${ .y }") == []
