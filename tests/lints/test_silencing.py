import shlex
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import swfc
from swfc.cli import main
from tests.workflows import HEADER, diagnostics, source

TEXT = """
do:{0}
- a:{1}
    set:{2}
      x: .a.b{3}
      y: .a.c
{4}
- b:
    set: {{z: .a.d}}
"""
IGNORE = " # swfc: ignore[bare-path]"


@pytest.mark.parametrize(
    ("place", "comment", "lines"),
    [
        (0, "", [5, 6, 9]),
        (0, IGNORE, []),
        (1, IGNORE, [9]),
        (3, IGNORE, [6, 9]),
        (4, IGNORE, [5, 6]),
        (3, " # it's a suffix #swfc:ignore[ unused , bare-path ] as agreed", [6, 9]),
        (3, " # swfc: ignore[unused]", [5, 6, 9]),
        (4, "# swfc: ignore-file[bare-path]", []),
    ],
)
def test_a_comment_covers_its_line_and_what_is_under_it(place, comment, lines):
    text = TEXT.format(*(comment * (place == each) for each in range(5)))
    assert [each.line for each in diagnostics(text)] == lines
    assert [each.line for each in diagnostics(source(text).replace("\n", "\r\n"))] == lines


def test_quoted_text_is_no_comment():
    (found,) = diagnostics("do: [{a: {set: {x: .a.b, y: ' # swfc: ignore[bare-path]'}}}]")
    assert found.code == "bare-path"


@pytest.mark.parametrize(
    ("comment", "hint"),
    [("ignore[bare-pth]", "`bare-path`"), ("ignore", "ignore[code]"), ("ignore[]", "ignore[code]")],
)
def test_a_comment_that_silences_nothing_says_so(comment, hint):
    (found,) = diagnostics(f"do: []  # swfc: {comment}")
    assert found.code == "bad-ignore"
    assert hint in found.hint


def test_an_error_stays():
    assert [each.code for each in diagnostics("do: 1  # swfc: ignore[wrong-type]")] == ["wrong-type"]


def test_each_file_silences_its_own_warnings(tmp_path):
    child = HEADER.replace("example", "child") + "do: [{a: {set: {x: .a.b}}}]\n"
    call = "do: [{a: {run: {workflow: {namespace: tests, name: child}}}}]"
    (tmp_path / "child.yaml").write_text(child)
    assert len(diagnostics(call + "  # swfc: ignore-file[bare-path]", tmp_path)) == 1
    (tmp_path / "child.yaml").write_text(child + "# swfc: ignore-file[bare-path]")
    assert diagnostics(call, tmp_path) == []


def test_the_library_takes_codes():
    assert swfc.compile_text(source(TEXT.format(*[""] * 5)), ignore=["bare-path"]).diagnostics == []


def test_the_hook_runs_the_check(tmp_path):
    (hook,) = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    (path := tmp_path / "a.sw.yaml").write_text(source(TEXT.format(*[""] * 5)))

    def check(*options):
        return CliRunner().invoke(main, [*shlex.split(hook["entry"])[1:], *options, str(path)])

    assert check().exit_code == 0
    assert check("--strict").exit_code == 1
    assert check("--strict", "--ignore", "bare-path").exit_code == 0
    refused = check("--ignore", "bare-pth")
    assert refused.exit_code == 2
    assert "`bare-path`" in refused.output
