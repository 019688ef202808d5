import json
import re

from swfc.source.diagnostics import Diagnostic
from swfc.source.rendering import as_github, as_json, render


def diagnostic(excerpt="a: bad", column=4, length=3, message="wrong", file="w.yaml"):
    return Diagnostic(file, 12, column, "error", "some-code", message, "mend it", excerpt, length)


def test_layout():
    assert render([diagnostic()]).split("\n") == [
        "error[some-code]: wrong",
        "  --> w.yaml:12:4",
        "   |",
        "12 | a: bad",
        "   |    ^^^",
        "   = hint: mend it",
    ]


def test_color_adds_only_color():
    colored = render([diagnostic()], color=True)
    assert "\x1b[1;31m^^^" in colored
    assert re.sub(r"\x1b\[[\d;]+m", "", colored) == render([diagnostic()])


def test_carets_allow_for_tabs_and_wide_and_combining_characters():
    lines = render([diagnostic("\t日e\u0301 本語", column=6, length=2)]).split("\n")
    assert lines[3:5] == ["12 |     日e\u0301 本語", "   | " + " " * 8 + "^^^^"]


def test_a_long_line_is_windowed():
    text, carets = render([diagnostic("x" * 5000 + "bad" + "y" * 5000, column=5001)]).split("\n")[3:5]
    assert len(text) < 140
    assert text.count("...") == 2
    assert text.index("bad") == carets.index("^^^")


def test_control_characters_are_shown_and_not_obeyed():
    shown = render([diagnostic("\x1b[2J\u202ebad", column=6, message="a\nb\x07", file="\udce9")])
    lines = shown.split("\n")
    assert all(line.isprintable() for line in lines)
    assert lines[0].endswith("a\\nb\\x07")
    assert lines[3].index("bad") == lines[4].index("^^^")


def test_json():
    assert json.loads(as_json([])) == []
    assert json.loads(as_json([diagnostic()])) == [
        {
            "file": "w.yaml",
            "line": 12,
            "column": 4,
            "severity": "error",
            "code": "some-code",
            "message": "wrong",
            "hint": "mend it",
        }
    ]


def test_github_escapes():
    assert as_github([diagnostic(message="100%\n::error::x", file="a,b:c.yaml")]) == (
        "::error file=a%2Cb%3Ac.yaml,line=12,endLine=12,col=4,endColumn=6,title=some-code"
        "::100%25\\n::error::x%0Ahint: mend it"
    )
