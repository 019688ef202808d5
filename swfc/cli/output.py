"""Writes generated files without harm to anything else."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ..backend.module import HEADER


def stale_files(files: Mapping[Path, str]) -> list[Path]:
    """Those that are missing or differ. Line ends do not count, since git may have changed them."""
    return [path for path, text in files.items() if not path.is_file() or _read(path) != text]


def write_all(files: Mapping[Path, str]) -> list[Path]:
    """Write the stale files of one folder, and give their paths. None moves in until all are ready."""
    stale = stale_files(files)
    for path in stale:
        if os.path.lexists(path) and not (path.is_file() and _read(path).startswith(HEADER)):
            raise click.ClickException(
                f"swfc did not generate {path}, and leaves it alone: move it, or use another folder"
            )
    if stale:
        stale[0].parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".swfc-", dir=stale[0].parent) as staging:
            for path in stale:
                Path(staging, path.name).write_text(files[path], encoding="utf-8", newline="\n")
            for path in stale:
                Path(staging, path.name).replace(path)
    return stale


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")
