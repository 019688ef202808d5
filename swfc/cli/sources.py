"""What the commands share: the source arguments, and how diagnostics are shown."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from ..compiler import Checked, CompileError, Options, check_file
from ..frontend import DIALECTS
from ..source.diagnostics import Diagnostic
from ..source.rendering import render

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

sources = click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=FILE)
optimisation = click.option(
    "-O",
    "level",
    type=click.IntRange(0, 1),
    default=1,
    metavar="LEVEL",
    help="-O0 skips the optional passes. The results are the same.",
)


dialect = click.option("--dialect", type=click.Choice(DIALECTS), help="Follow that engine's flow rules.")
ignore = click.option(
    "--ignore", metavar="CODE", multiple=True, help="Leave out the warnings with this code."
)


def check_all(paths: Iterable[Path], options: Options) -> tuple[dict[Path, Checked], list[Diagnostic]]:
    """The sources that have no errors, and the diagnostics of all."""
    good: dict[Path, Checked] = {}
    found: list[Diagnostic] = []
    for path in {path.resolve(): path for path in paths}.values():
        try:
            good[path] = check_file(path, options)
            found += good[path].diagnostics
        except CompileError as error:
            found += error.diagnostics
    return good, list(dict.fromkeys(found))


def show(diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        click.echo(render(diagnostics, color=sys.stderr.isatty()).rstrip("\n") + "\n", err=True)


def show_and_stop_on_errors(diagnostics: Sequence[Diagnostic]) -> None:
    show(diagnostics)
    if any(found.severity == "error" for found in diagnostics):
        click.echo(summary(diagnostics), err=True)
        sys.exit(1)


def summary(diagnostics: Sequence[Diagnostic]) -> str:
    counts = {word: sum(found.severity == word for found in diagnostics) for word in ("error", "warning")}
    parts = [f"{number} {word}{'s' * (number != 1)}" for word, number in counts.items() if number]
    return f"Found {' and '.join(parts) or 'no problems'}."
