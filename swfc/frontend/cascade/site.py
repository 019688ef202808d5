"""What the states of one workflow share while they are lowered."""

from dataclasses import dataclass, field

from ...source.diagnostics import Report
from ...source.positions import Span
from ..compilation import Compilation
from .application import Application
from .spellings import Spellings

READ_ONLY = ("input", "context")


@dataclass(frozen=True)
class Site:
    application: Application
    compilation: Compilation
    read: list[tuple[str, Span]] = field(default_factory=list)
    """The first name of each path that is read."""
    written: set[str] = field(default_factory=lambda: {*READ_ONLY, "state"})
    is_caught: bool = False
    """In a branch of a Parallel that has a `catch`."""

    @property
    def fields(self) -> Spellings:
        return self.application.fields

    @property
    def report(self) -> Report:
        return self.application.fields.report
