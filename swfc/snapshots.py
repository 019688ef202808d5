"""How syrupy stores generated code and traces."""

from functools import cache
from pathlib import Path
from typing import Any

from syrupy.data import SnapshotCollections
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from swfc_runtime.testing.records import trace_text

from .backend.module import HEADER


class TraceExtension(SingleFileSnapshotExtension):
    file_extension = "trace"
    _write_mode = WriteMode.TEXT

    def serialize(self, data: Any, **options: Any) -> str:
        return trace_text(data)


class _CodeExtension(SingleFileSnapshotExtension):
    file_extension = "py"
    _write_mode = WriteMode.TEXT


@cache
def code_extension(folder: Path | None) -> type[SingleFileSnapshotExtension]:
    """In a folder of their own, modules have their own names, so that they can be imported."""
    if folder is None:
        return _CodeExtension

    class InFolder(_CodeExtension):
        @classmethod
        def dirname(cls, *, test_location: Any) -> str:
            return str(folder)

        @classmethod
        def get_snapshot_name(cls, *, test_location: Any, index: Any = 0) -> str:
            return str(index)

        def discover_snapshots(self, **where: Any) -> SnapshotCollections:
            """An update deletes what is found and not used, so only generated files are found."""
            generated = SnapshotCollections()
            for found in super().discover_snapshots(**where):
                if Path(found.location).read_bytes().startswith(HEADER.encode()):
                    generated.add(found)
            return generated

    return InFolder
