"""`swfc check`."""

import sys
from pathlib import Path

import click

from ..source.rendering import as_github, as_json
from .sources import check_all, show, sources, summary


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
def check(sources: tuple[Path, ...], style: str, strict: bool) -> None:
    """Report the mistakes in workflows.

    \b
    Example:
      swfc check workflows/*.yaml --strict
    """
    _, diagnostics = check_all(sources)
    if style == "text":
        show(diagnostics)
        click.echo(summary(diagnostics), err=True)
    elif text := (as_json if style == "json" else as_github)(diagnostics).rstrip("\n"):
        click.echo(text)
    sys.exit(int(any(strict or found.severity == "error" for found in diagnostics)))
