"""`swfc check`."""

import sys
from pathlib import Path

import click

from ..compiler import Options
from ..source.rendering import as_github, as_json
from .sources import check_all, dialect, ignore, show, sources, summary


@click.command()
@sources
@click.option(
    "--format",
    "style",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="Text for people, a JSON list, or GitHub annotations.",
)
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@dialect
@ignore
def check(
    sources: tuple[Path, ...], style: str, strict: bool, dialect: str | None, ignore: tuple[str, ...]
) -> None:
    """Report the mistakes in workflows.

    \b
    Example:
      swfc check workflows/*.yaml --strict
    """
    _, diagnostics = check_all(sources, Options(dialect=dialect, ignore=ignore))
    if style == "text":
        show(diagnostics)
        click.echo(summary(diagnostics), err=True)
    elif text := (as_json if style == "json" else as_github)(diagnostics).rstrip("\n"):
        click.echo(text)
    sys.exit(int(any(strict or found.severity == "error" for found in diagnostics)))
