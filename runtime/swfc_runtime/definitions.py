"""How a generated module describes its workflows and tasks."""

from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any

from .errors import STANDARD_TYPES, Json

Body = Callable[..., Coroutine[Any, Any, Json]]
"""A generated function. It takes a flow, and then its data."""


@dataclass(frozen=True, slots=True)
class Task:
    name: str | None
    """None for a stage of the workflow itself, such as its input."""
    reference: str
    line: int
    file: str | None = None
    """From the workflow's folder, if the task is written in another file."""


@dataclass(frozen=True, slots=True)
class Workflow:
    namespace: str
    name: str
    version: str
    body: Body
    file: str
    error_types: str
    effects: Sequence[str]
    """The kinds of call that its module makes, and `receive` if it listens. Empty on a sub-workflow."""
    functions: Sequence[str]
    """The functions that must be bound."""
    optional_functions: Sequence[str]
    """The functions that it defines itself, which a binding would replace."""

    def to_json(self) -> dict[str, Json]:
        names = {"namespace": self.namespace, "name": self.name, "version": self.version}
        return {**names, "effects": list(self.effects), "functions": list(self.functions)}


def workflow(
    namespace: str,
    name: str,
    version: str,
    *,
    file: str,
    error_types: str = STANDARD_TYPES,
    effects: Sequence[str] = (),
    functions: Sequence[str] = (),
    optional_functions: Sequence[str] = (),
) -> Callable[[Body], Workflow]:
    """Makes a generated function a workflow."""
    return lambda body: Workflow(
        namespace, name, version, body, file, error_types, effects, functions, optional_functions
    )
