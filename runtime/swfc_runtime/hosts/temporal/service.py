"""What one worker serves: its modules, and what their effects need."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from types import CodeType, FunctionType, ModuleType
from typing import Any

from ... import calls
from ...calls.context import CallContext, CallSettings, Resources
from ...definitions import Workflow
from ...errors import Json
from ...host import Effect
from ...loading import modules_of, source_of, workflows_of
from ...running import Functions, Secrets, _bindings

TASK_QUEUE = "swfc"

CHILD = "/child:"
"""Stands between the id of a run and the rest of its child's id."""

# A change to the commands that a run gives Temporal needs a new number, so that older runs are not replayed.
CODE_PREFIX = "swfc1-"


class Code:
    """One generated module. A run belongs to the code that started it."""

    def __init__(self, module: ModuleType) -> None:
        self.module = module
        self.id = CODE_PREFIX + sha256(source_of(module).encode()).hexdigest()[:16]
        found = workflows_of(module)
        self.main = main = next(iter(found.values()))
        self.definition = {"namespace": main.namespace, "name": main.name, "version": main.version}
        # Only the main workflow says what the module needs, and here each can be a run of its own.
        self.workflows = {
            name: replace(
                each,
                effects=main.effects,
                functions=main.functions,
                optional_functions=main.optional_functions,
            )
            for name, each in found.items()
        }

    @property
    def names(self) -> tuple[str, ...]:
        """The workflow types that start it."""
        main = self.main
        short = (main.name, f"{main.namespace}/{main.name}")
        return (*short, *(f"{name}:{main.version}" for name in short))

    @cached_property
    def has_children(self) -> bool:
        """Events and open tasks belong to the run that people address, so listeners have to stay in it."""
        others = list(self.workflows.values())[1:]
        if self.main.body.__name__ in self._names_used(self.main):
            others.append(self.main)
        return not any({"listen", "completion"} & self._names_used(each) for each in others)

    def _names_used(self, workflow: Workflow) -> set[str]:
        used: set[str] = set()
        functions = [workflow.body]
        for function in functions:
            used |= (names := set(_names_in(function.__code__)))
            found = map(function.__globals__.get, names)
            functions += [each for each in found if isinstance(each, FunctionType) and each not in functions]
        return used


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


@dataclass
class Service:
    modules: Iterable[ModuleType] = ()
    """Generated modules, or built packages."""
    functions: Functions | None = None
    secrets: Secrets | Callable[[ModuleType], Secrets] | None = None
    """The same for all runs, or those that each module may use."""
    settings: CallSettings = field(default_factory=CallSettings)
    activity_queue: str | None = None
    """Where functions that are not bound go."""
    heartbeat_timeout: float = 20
    """After how many seconds of silence a worker counts as dead, and its calls are made again."""
    history_limit: int = 45_000
    """Events. A server ends a run at 51,200, without a word from the workflow."""
    on_emit: Callable[[Json], None] | None = None
    on_effect: Callable[[Effect], None] | None = None
    on_task: Callable[[str, int, dict[str, Json]], None] | None = None
    """Takes Temporal's id of the run, the number of the record in it, and the record. Replays repeat it."""
    codes: list[Code] = field(default_factory=list, init=False)
    """The highest version first, and among equals the one that was given last."""
    bound: dict[str, Callable[..., Any]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        for each in self.modules:
            for module in modules_of(each):
                self.add(module)

    def add(self, module: ModuleType) -> Code:
        """Serve this module too, also on workers that are already running."""
        if known := [code for code in self.codes if code.module is module]:
            return known[0]
        code = Code(module)
        code = self.with_id(code.id) or code
        if self.functions is not None:
            self.bound.update(_bindings(code.main, self.functions))
        # A new list, since workflow threads may be reading the old one.
        others = (each for each in self.codes if each.id != code.id)
        self.codes = sorted([code, *others], key=lambda each: _rank(each.main.version), reverse=True)
        return code

    def refusal(self, workflow: dict[str, Json]) -> dict[str, Json] | None:
        if self.activity_queue:
            workflow = {**workflow, "functions": []}
        return calls.refusal(workflow, CallContext(Resources(self.settings), self.bound, {}))

    def with_id(self, id: str | None) -> Code | None:
        return next((code for code in self.codes if code.id == id), None)

    def secrets_of(self, id: str) -> Secrets | None:
        """None if they depend on a module that this worker lacks."""
        if not callable(self.secrets):
            return self.secrets or {}
        return None if (code := self.with_id(id)) is None else self.secrets(code.module)

    def named(self, name: str) -> list[Code]:
        return [code for code in self.codes if name in code.names]


def _rank(version: str) -> tuple[object, ...]:
    release, _, early = version.partition("+")[0].partition("-")
    return (_numbers(release), not early, _numbers(early))


def _numbers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", text)]
