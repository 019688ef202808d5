"""The Temporal workflow that holds a run, with the signals, queries and update that reach it."""

from collections.abc import Sequence
from typing import ClassVar

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from ...definitions import Workflow
from ...errors import Fault, Json, WorkflowError
from ...loading import is_error
from ...open_tasks import completion, objections
from .payloads import failure, packed, unpacked
from .service import Code, Service
from .session import TemporalSession

_PUBLIC_OPTIONS = {"context", "events"}
_OPTIONS = _PUBLIC_OPTIONS | {"body", "code", "depth", "generation", "seen"}


class WrongWorker(Exception):
    """It fails only the workflow task. Temporal offers that again, until a worker with the code takes it."""


class Run:
    service: ClassVar[Service]

    @workflow.init
    def __init__(self, arguments: Sequence[RawValue]) -> None:
        self._input: Json = None
        self._options: dict[str, Json] = {}
        self._bad_start: Fault | None = None
        try:
            self._input, self._options = _read(arguments)
        except Fault as fault:
            self._bad_start = fault
        self._session = TemporalSession(self.service, self._options)
        self._ending: str | None = None
        self._done: set[str] = set()
        self._code: Code | None = None

    @workflow.run
    async def run(self, arguments: Sequence[RawValue]) -> RawValue:
        code, definition = self._choose()
        self._code = self._session.code = code
        ending = None
        try:
            if self._bad_start is not None:
                raise self._bad_start
            output = await code.module.run_workflow(
                definition,
                self._input,
                self.service.bound,
                self.service.secrets,
                self._options.get("context"),
                self._session,
            )
            result, ending = packed(output, "The output"), "completed"
            return result
        except Fault as fault:
            problem = dict(fault.problem)
            error: Json = WorkflowError(definition.error_types + problem.pop("kind"), **problem)
        except Exception as raised:
            if not is_error(raised, "WorkflowError"):
                raise
            error = raised
        finally:
            self._ending = ending or "cancelled"
        self._ending = "faulted"
        raise failure(error.to_json() | {"place": error.place}, str(error))

    def _choose(self) -> tuple[Code, Workflow]:
        """A new run marks its history with the first candidate. In a replay, only that mark is found."""
        name, wanted = workflow.info().workflow_type, self._options.get("code")
        codes = self.service.codes
        candidates = [code for code in codes if code.id == wanted] if wanted else self.service.named(name)
        for code in candidates:
            if workflow.patched(code.id):
                return code, code.workflows.get(self._options.get("body", ""), code.main)
        if candidates or wanted:
            raise WrongWorker(
                f"This run of {name!r} was started by other code than this worker has. "
                "It waits for a worker that also serves the earlier source or package"
            )
        served = ", ".join(sorted({repr(code.main.name) for code in codes}))
        raise WrongWorker(f"This worker has no workflow named {name!r}. It serves {served}")

    @workflow.signal
    def event(self, event: Json = None, *more: Json) -> None:
        if _is_event(event) and not more:
            self._session.inbox.put(event)
            self._session.wake()
        else:
            workflow.logger.warning("Dropped a signal that is not one CloudEvent: an object with a `type`")

    @workflow.signal
    def suspend(self) -> None:
        self._session.suspended = True

    @workflow.signal
    def resume(self) -> None:
        self._session.suspended = False
        self._session.wake()

    @workflow.query
    def status(self) -> RawValue:
        session, main = self._session, self._code and self._code.main
        waits = [
            {"kind": effect["kind"], "task": effect["task"]}
            | ({"until": session.deadlines[key]} if key in session.deadlines else {})
            | ({"filters": effect["args"]["filters"]} if effect["kind"] == "receive" else {})
            for key, effect in session.effects.items()
        ]
        working = not waits or any(wait["kind"] not in ("receive", "sleep", "timeout") for wait in waits)
        status = "suspended" if session.suspended else "running" if working else "waiting"
        answer = {
            "status": self._ending or status,
            "workflow": main and {"namespace": main.namespace, "name": main.name, "version": main.version},
            "code": self._code and self._code.id,
            "tasks": [visit["name"] for visit in session.timeline.open.values()],
            "waits": waits,
            "idle": session.idle,
        }
        return packed(answer, "The status")

    @workflow.query
    def history(self) -> RawValue:
        return packed(self._session.timeline.visits(), "The history")

    @workflow.query
    def wants(self, event: Json) -> bool:
        return self._session.inbox.wants(event)

    @workflow.query
    def open_tasks(self) -> RawValue:
        run = workflow.info().workflow_id
        tasks = [
            {**effect["args"]["open_task"], "run": run, "key": key, "reference": effect["task"]["reference"]}
            for key, effect in self._open_tasks().items()
        ]
        return packed(tasks, "The list of open tasks")

    @workflow.query
    def is_done(self, key: str) -> bool:
        """A run that has ended takes no update, and still answers this."""
        earlier = range(self._session.generation)
        return key in self._done or any(_generation(key) == number for number in earlier)

    @workflow.update
    def complete(self, key: str, data: RawValue) -> None:
        effect = self._open_tasks()[key]
        self._done.add(key)
        value = completion(effect["args"]["open_task"], unpacked(data, "The data"))
        self._session.settle(effect["key"], {"value": value})

    @complete.validator
    def _check_completion(self, key: str, data: RawValue) -> None:
        if self.is_done(key):
            raise ApplicationError("The task is already done", type="TaskDone")
        if (effect := self._open_tasks().get(key)) is None:
            raise ApplicationError(f"The run has no open task with the key {key!r}", type="NoSuchTask")
        if reasons := objections(effect["args"]["open_task"], unpacked(data, "The data")):
            message = "; ".join(reason["message"] for reason in reasons)
            raise ApplicationError(f"The data breaks the task's schema: {message}", reasons, type="Rejected")

    def _open_tasks(self) -> dict[str, Json]:
        # Keys start again when a run continues as new, and a repeated submission must not fit the next visit.
        prefix = f"{self._session.generation}:" if self._session.generation else ""
        receives = self._session.inbox.receives
        return {prefix + key: effect for key, effect in receives.items() if "open_task" in effect["args"]}


def definition_for(service: Service) -> type:
    """A workflow of any type. The SDK wants a class that looks as if it were written at the top level."""
    return workflow.defn(dynamic=True, sandboxed=False)(type(Run.__name__, (Run,), {"service": service}))


def _generation(key: str) -> int:
    prefix = key.partition(":")[0]
    return int(prefix) if prefix.isdecimal() else 0


def _is_event(value: Json) -> bool:
    return isinstance(value, dict) and isinstance(value.get("type"), str)


def _read(arguments: Sequence[RawValue]) -> tuple[Json, dict[str, Json]]:
    values = [unpacked(argument, "An argument of the run") for argument in arguments]
    input, options = (values[index] if index < len(values) else {} for index in range(2))
    if len(values) > 2 or not isinstance(options, dict) or options.keys() - _OPTIONS:
        wanted = " and ".join(f"`{name}`" for name in sorted(_PUBLIC_OPTIONS))
        raise Fault("validation", f"A run takes its input, and then at most one object with {wanted}")
    events = options.get("events", [])
    if not (isinstance(events, list) and all(map(_is_event, events))):
        raise Fault("validation", "`events` must be a list of CloudEvents: objects with a `type`")
    return input, options
