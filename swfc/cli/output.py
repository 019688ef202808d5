"""Writes generated files without harm to anything else."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ..backend.module import HEADER
from ..backend.package import EMBEDDED


def stale_files(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Those that are missing or differ. Line ends do not count, since git may have changed them."""
    paths = {folder / name: data for name, data in files.items()}
    return [
        path
        for path, data in paths.items()
        if not path.is_file() or _plain(path.read_bytes()) != _plain(data)
    ]


def left_over(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """The generated files that no source gives any longer."""
    found = [*folder.glob("*.py"), *(folder / EMBEDDED).rglob("*")]
    return sorted(
        path
        for path in found
        if path.relative_to(folder).as_posix() not in files
        and "__pycache__" not in path.parts
        and _is_generated(folder, path)
    )


def write_all(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Write the stale files, and give their paths. None moves in until all are ready."""
    stale = stale_files(folder, files)
    for path in stale:
        if os.path.lexists(path) and not _is_generated(folder, path):
            raise click.ClickException(
                f"swfc did not generate {path}, and leaves it alone: move it, or use another folder"
            )
    if stale:
        for path in stale:
            path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".swfc-", dir=folder) as staging:
            for number, path in enumerate(stale):
                Path(staging, str(number)).write_bytes(files[path.relative_to(folder).as_posix()])
            for number, path in enumerate(stale):
                Path(staging, str(number)).replace(path)
    return stale


def remove_all(folder: Path, paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink()
        if path.parent != folder:
            with suppress(OSError):  # the folder is not empty yet
                path.parent.rmdir()


def _is_generated(folder: Path, path: Path) -> bool:
    """A data file of the runtime has no header of its own."""
    is_data = path.suffix != ".py" and path.is_relative_to(folder / EMBEDDED)
    marked = folder / EMBEDDED / "__init__.py" if is_data else path
    return path.is_file() and marked.is_file() and _plain(marked.read_bytes()).startswith(HEADER.encode())


def _plain(data: bytes) -> bytes:
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
