"""`swfc compile`."""

import sys
from pathlib import Path

import click

from ..backend.module import header
from ..compiler import Options, Program, deep_recursion
from ..ir.printer import show_module
from .output import stale_files, write_all
from .sources import check_all, dialect, ignore, optimisation, show_and_stop_on_errors, sources


@click.command()
@sources
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to write the modules. Without it they go to standard output.",
)
@click.option("--check", "only_check", is_flag=True, help="Write nothing, and fail if DIR is out of date.")
@click.option("--emit", type=click.Choice(["python", "ir"]), default="python", help="What to produce.")
@optimisation
@dialect
@ignore
def compile(
    sources: tuple[Path, ...],
    folder: Path | None,
    only_check: bool,
    emit: str,
    level: int,
    dialect: str | None,
    ignore: tuple[str, ...],
) -> None:
    """Turn workflows into Python modules: all of them, or none.

    \b
    Example:
      swfc compile workflows/*.yaml -o src/shop/generated
    """
    if only_check and folder is None:
        raise click.UsageError("--check needs the folder to look at: add -o DIR")
    good, diagnostics = check_all(sources, Options(level > 0, dialect, ignore))
    programs = [(path, program) for path, checked in good.items() for program in checked.programs]
    show_and_stop_on_errors(diagnostics)
    if folder is None:
        click.echo("\n\n".join(_text(program, emit) for _, program in programs).encode(), nl=False)
        return
    owners: dict[str, Path] = {}
    for path, program in programs:
        if owners.setdefault(program.name, path) != path:
            clash = f"{owners[program.name]} and {path} would both become {program.name}.py"
            raise click.ClickException(f"{clash}: rename one workflow, or compile them to different folders")
    suffix = ".py" if emit == "python" else ".ir"
    files = {folder / (program.name + suffix): _text(program, emit) for _, program in programs}
    try:
        changed = stale_files(files) if only_check else write_all(files)
    except OSError as error:
        raise click.ClickException(f"cannot write to {folder}: {error}") from error
    for path in changed:
        click.echo(f"{path} is out of date" if only_check else f"Wrote {path}", err=True)
    if only_check and changed:
        sys.exit(1)
    if not changed:
        click.echo(f"{folder} is up to date.", err=True)


def _text(program: Program, emit: str) -> str:
    if emit == "python":
        return program.text()
    with deep_recursion():
        return f"{header(program.module)}\n{show_module(program.lowered)}"
