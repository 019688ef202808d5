"""`swfc check`."""

import sys
from pathlib import Path

import click

from ..compiler import Options
from ..source.rendering import as_github, as_json
from .sources import check_all, dialect, fails, given_or_configured, ignore, show, sources, strict, summary


@click.command()
@sources
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="Text for people, a JSON list, or GitHub annotations.",
)
@strict
@dialect
@ignore
def check(
    sources: tuple[Path, ...], style: str, strict: bool, dialect: str | None, ignore: tuple[str, ...]
) -> None:
    """Report the mistakes in workflows.

    SRC is a file or a folder. Without any, [tool.swfc] in pyproject.toml says what to check.

    \b
    Example:
      swfc check workflows --strict
    """
    _, diagnostics = check_all(given_or_configured(sources), Options(dialect=dialect, ignore=ignore))
    if style == "text":
        show(diagnostics)
        click.echo(summary(diagnostics), err=True)
    elif text := (as_json if style == "json" else as_github)(diagnostics).rstrip("\n"):
        click.echo(text)
    sys.exit(int(fails(diagnostics, strict)))
