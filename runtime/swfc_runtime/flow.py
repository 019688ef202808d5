"""`Flow`: what generated code uses to reach the host. Each branch, function call and workflow has its own."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NoReturn

from .calls.context import secret
from .definitions import Body, Task, Workflow
from .errors import Fault, Json
from .events import Listener, completed_event
from .forks import SKIPPED, join
from .host import Effect
from .open_tasks import COMPLETED, objections
from .retry import Retry
from .scheduler import Expired, Path, Scheduler, Strand, suspend
from .secrecy import redacted
from .times import iso_time
from .values import nested

CALL_DEPTH = 100

_START = Task(None, "", 1)


class End(BaseException):
    """Completes the workflow from inside a branch or a function, or hands over to a successor."""

    def __init__(self, output: Json, successor: Workflow | None = None) -> None:
        self.output = output
        self.successor = successor


class Flow:
    # Generated code assigns `task` as each task starts. Here that is one store to a slot; `TracedFlow`
    # makes it a property. So an untraced run pays nothing for tracing.
    __slots__ = (
        "_depth",
        "_extending",
        "_path",
        "_prefix",
        "_scheduler",
        "_timers",
        "_visits",
        "_workflow",
        "due",
        "initial_context",
        "item",
        "shared",
        "task",
    )

    SKIPPED = SKIPPED

    item: Json
    """In a branch of `each`, the item that it is for."""

    runs_if: Callable[[object], bool] = bool
    """Takes the value of a task's condition, so that a trace can tell that the task was skipped."""

    def __init__(self, scheduler: Scheduler, workflow: Workflow, shared: Any, context: Json) -> None:
        self.task = _START
        self.shared = shared
        """The variables that all branches and functions of one workflow have in common."""
        self.initial_context = context
        self.due: Callable[[], bool] = scheduler.due
        """Whether a loop should call `checkpoint` on this pass."""
        self._scheduler = scheduler
        self._workflow = workflow
        self._path: Path = (0,)
        self._prefix = ""
        self._timers: tuple[str, ...] = ()
        self._visits: dict[str, int] = {}
        self._depth = 0
        self._extending = False

    # Tasks and faults

    def resume(self, task: Task) -> None:
        """The tasks inside `task` have completed, and its own work goes on."""
        self.task = task

    def catch(self, fault: Fault, task: Task) -> Json:
        """The error object of a fault that has reached the `catch` of `task`."""
        self._place(fault)
        self.task = task
        return fault.problem

    def error(self, fields: dict[str, Json]) -> Fault:
        """The fault that a `raise` task raises."""
        fields = {name: value for name, value in fields.items() if value is not None}
        for name, value in fields.items():
            if type(value) is not (int if name == "status" else str) and name != "detail":
                wanted = "a whole number" if name == "status" else "text"
                return Fault("expression", f"The {name} of an error must be {wanted}")
        return Fault.of(fields)

    async def enter(self, body: Body, *args: Json) -> Json:
        """Run a generated function on this flow."""
        try:
            return await body(self, *args)
        except Fault as fault:
            self._place(fault)
            raise
        except RecursionError:
            raise self._place(Fault("runtime", "The data or an expression nests too deeply")) from None

    async def nested(self, body: Body, frame: dict[str, Json]) -> Json:
        """Run a part of the current function that lies too deep for Python to compile in place."""
        return await body(self, frame)

    def _place(self, fault: Fault) -> Fault:
        if fault.place is None:
            task, problem = self.task, dict(fault.problem)
            if "kind" in problem:
                problem = {"type": self._workflow.error_types + problem.pop("kind"), **problem}
            problem.setdefault("instance", task.reference)
            fault.problem = problem
            what = (
                f"the workflow{task.reference.replace('/', ' ')}"
                if task.name is None
                else f"task {task.name!r}"
            )
            fault.place = f"{what} ({self._workflow.file}:{task.line})"
        return fault

    # Effects

    def _key(self, kind: str) -> str:
        """The task's pointer, after the calls and forks around it, with a count of the visits to each.

        Counts are kept by flow, so neither the order of branches nor the shape of the code changes a key.
        """
        name = f"{self.task.reference}:{kind}"
        visit = self._visits[name] = self._visits.get(name, -1) + 1
        return f"{self._prefix}{name}#{visit}"

    def next_key(self, kind: str) -> str:
        """The key that this task's next effect of that kind will have."""
        name = f"{self.task.reference}:{kind}"
        return f"{self._prefix}{name}#{self._visits.get(name, -1) + 1}"

    def _effect(self, kind: str, args: dict[str, Json]) -> Effect:
        task = {"name": self.task.name, "reference": self.task.reference}
        return {"kind": kind, "key": self._key(kind), "args": args, "task": task}

    async def perform(self, kind: str, args: dict[str, Json]) -> Json:
        effect = self._effect(kind, args)
        self._scheduler.start(effect, self._path)
        try:
            _, answer = await suspend(None)
        finally:
            self._scheduler.cancel(effect["key"])
        if answer["key"] != effect["key"]:
            raise Expired(answer["key"])
        if "error" in answer:
            raise Fault.of(answer["error"])
        return answer["value"]

    def ask(self, kind: str, **args: Json) -> Json:
        return self._scheduler.session.ask(self._effect(kind, args))

    def now(self) -> Json:
        """Seconds since 1970."""
        return self.ask("now")

    def instance_id(self) -> Json:
        return self.ask("uuid" if self._depth else "run_id")

    def secret(self, name: str) -> Json:
        return secret(self._scheduler.secrets, name)

    def secrets(self) -> Json:
        return dict(self._scheduler.secrets)

    def require_secrets(self, *names: str) -> None:
        supplied = nested(self._scheduler.secrets)
        if missing := [name for name in names if name not in supplied]:
            raise Fault("configuration", f"These secrets were not supplied: {', '.join(map(repr, missing))}")

    async def sleep(self, seconds: float) -> None:
        await self.perform("sleep", {"seconds": max(seconds, 0)})

    async def checkpoint(self) -> None:
        """Lets a timeout or a cancel stop a loop that never waits. No other branch moves."""
        if (wake := await suspend(self._timers)) is not None:
            raise Expired(wake.answer["key"])

    @contextmanager
    def timeout(self, seconds: float) -> Iterator[None]:
        task, timers = self.task, self._timers
        timer = self._effect("timeout", {"seconds": seconds})
        self._scheduler.start(timer, self._path)
        self._timers = (*timers, timer["key"])
        try:
            yield
        except Expired as expired:
            if expired.key != timer["key"]:
                raise
            self._interrupt(task)
            raise Fault("timeout", f"Not done after {seconds:g} s") from None
        finally:
            self._timers = timers
            self._scheduler.cancel(timer["key"])

    def _interrupt(self, task: Task) -> None:
        self.task = task

    def retrying(self, **policy: Json) -> Retry:
        return Retry(self, **policy)

    def listen(self, *filters: dict[str, Json]) -> Listener:
        return Listener(self, filters)

    async def completion(self, open_task: dict[str, Json]) -> Json:
        """Wait until the task is completed, and give the data. Data that breaks its schema is turned away.

        The task has a `name`, and may have `human`, `description`, `assignee`, `schema` and `resources`.
        """
        wanted = {"type": COMPLETED, "subject": re.escape(open_task["name"])}
        args = {"filters": [wanted], "after": -1, "open_task": open_task}
        while True:
            found = await self.perform("receive", args)
            if found["position"] is not None:
                self.ask("take", position=found["position"])
            data = found["event"].get("data")
            if not (reasons := objections(open_task, data)):
                return data
            self.warn(f"Task {open_task['name']!r} stays open: {'; '.join(r['message'] for r in reasons)}")

    def warn(self, message: object) -> None:
        import logging

        text = redacted(Fault("runtime", str(message)), self._scheduler.secrets).detail
        logging.getLogger("swfc").warning("%s", text)

    async def emit(self, attributes: dict[str, Json]) -> Json:
        defaults: dict[str, Callable[[], Json]] = {
            "specversion": lambda: "1.0",
            "id": lambda: self.ask("uuid"),
            "source": lambda: f"/{self._workflow.namespace}/{self._workflow.name}/{self._workflow.version}",
            "time": lambda: iso_time(self.now()),
        }
        event = completed_event(attributes, defaults)
        await self.perform("emit", {"event": event})
        return event

    # Branches, functions and sub-workflows

    def _child(self, prefix: str, path: Path, workflow: Workflow | None = None) -> "Flow":
        if workflow is None:
            child = type(self)(self._scheduler, self._workflow, self.shared, self.initial_context)
        else:
            child = type(self)(self._scheduler, workflow, SimpleNamespace(), {})
        child._prefix, child._path, child._timers, child._depth = prefix, path, self._timers, self._depth
        child._extending = self._extending and workflow is None
        return child

    def _callee(self, path: Path, workflow: Workflow | None = None) -> "Flow":
        if self._depth >= CALL_DEPTH:
            raise Fault("runtime", f"Functions and sub-workflows call each other more than {CALL_DEPTH} deep")
        callee = self._child(self._key("call"), path, workflow)
        callee._depth += 1
        return callee

    def _branches(self, bodies: Sequence[Body], args: tuple[Json, ...]) -> list[Any]:
        key = self._key("fork")
        return [
            self._child(f"{key}.{index}", (*self._path, index)).enter(body, *args)
            for index, body in enumerate(bodies)
        ]

    async def fork(self, bodies: Sequence[Body], *args: Json, enough: int | None = None) -> Json:
        """The outputs of all the branches, or of the first that are `enough`, in written order."""
        outputs = await join(
            self._branches(bodies, args), self._path, len(bodies) if enough is None else enough
        )
        return [outputs[index] for index in sorted(outputs)]

    async def each(self, bodies: Sequence[Body], *args: Json, items: list[Json], batch: int = 0) -> Json:
        """The outputs of one branch for each item. They run together, or in batches of that size."""
        (body,), key, size = bodies, self._key("fork"), batch or len(items) or 1
        outputs: list[Json] = []
        for start in range(0, len(items), size):
            branches = []
            for index, item in enumerate(items[start : start + size]):
                child = self._child(f"{key}.{start + index}", (*self._path, index))
                child.item = item
                branches.append(child.enter(body, *args))
            done = await join(branches, self._path, len(branches))
            outputs += (done[index] for index in range(len(done)))
        return outputs

    async def together(self, *works: Callable[["Flow"], Strand]) -> list[Json]:
        """Like `fork`, for parts of the current task."""
        key, branches = self._key("fork"), []
        for index, work in enumerate(works):
            child = Flow(self._scheduler, self._workflow, self.shared, self.initial_context)
            child.task, child._prefix, child._path = self.task, f"{key}.{index}", (*self._path, index)
            branches.append(work(child))
        outputs = await join(branches, self._path, len(works))
        return [outputs[index] for index in range(len(works))]

    async def detach(self, bodies: Sequence[Body], *args: Json, outlives: bool = True) -> None:
        """Run one branch in the background. Unless it `outlives` this workflow, it is cancelled with it."""
        (body,), callee = bodies, self._callee(self._path)
        self._in_background(callee, lambda: callee.enter(body, *args), None if outlives else self.shared)

    async def compete(self, bodies: Sequence[Body], data: Json, *args: Json) -> Json:
        """The output of the first branch to complete, or `data` if all are skipped."""
        outputs = await join(self._branches(bodies, (data, *args)), self._path, 1, tolerant=True)
        return next(iter(outputs.values()), data)

    async def call(self, name: str, body: Body, data: Json, *, arguments: Json = None) -> Json:
        """Call a function that the workflow defines, unless one of that name is bound."""
        if name in self._scheduler.functions:
            return await self.call_bound(name, data if arguments is None else arguments)
        return await self._callee(self._path).enter(body, data)

    async def apply(self, name: str, body: Body, data: Json, *more: Json, arguments: Json = None) -> Json:
        """Like `call`, for a function that has no tasks."""
        if name in self._scheduler.functions:
            return await self.call_bound(name, data if arguments is None else arguments)
        return await body(self, data, *more)

    async def call_defined(self, name: str, kind: str, args: dict[str, Json]) -> Json:
        """Perform an effect, unless a function of that name is bound, which then gets its `arguments`."""
        if name in self._scheduler.functions:
            return await self.call_bound(name, args["arguments"])
        return await self.perform(kind, {"function": name, **args})

    def on_undo(self, body: Body) -> None:
        vars(self.shared).setdefault("_undo", []).append(body)

    async def undo(self, data: Json) -> Json:
        """Pass the data through each function that was given to `on_undo`, the newest first, once."""
        while steps := vars(self.shared).get("_undo"):
            data = await self._callee(self._path).enter(steps.pop(), data)
        return data

    async def extend(self, body: Body, data: Json, task: Json) -> Json:
        """Run the tasks of an extension. Those of the functions that they call are not extended in turn."""
        if self._extending:
            return None
        callee = self._callee(self._path)
        callee._extending = True
        return await callee.enter(body, data, task)

    async def call_bound(self, name: str, arguments: Json) -> Json:
        return await self.perform("function", {"name": name, "arguments": arguments})

    async def run_workflow(self, workflow: Workflow, data: Json) -> Json:
        if "workflow" in self._scheduler.delegated:
            return await self.perform("workflow", {"workflow": workflow.body.__name__, "input": data})
        return await self._callee(self._path, workflow).complete(data)

    async def continue_as(self, workflow: Workflow, data: Json) -> NoReturn:
        """End this workflow, and go on as that one."""
        if self._depth == 0 and "continue_as" in self._scheduler.delegated:
            await self.perform("continue_as", {"workflow": workflow.body.__name__, "input": data})
        raise End(data, workflow)

    async def complete(self, data: Json) -> Json:
        """Run this flow's workflow, and each that it continues as."""
        flow, generation = self, 0
        while True:
            try:
                return await flow.enter(flow._workflow.body, data)
            except End as end:
                data, successor = end.output, end.successor
            finally:
                if self._scheduler.wards:
                    self._scheduler.dismiss(flow.shared)
            generation += 1
            flow = self._child(f"{self._prefix}/continued#{generation}", self._path, successor)
            if self.due():
                await self.checkpoint()

    def start_workflow(self, workflow: Workflow, data: Json) -> None:
        """Run a sub-workflow in the background. The run lasts until it ends, and only logs its fault."""
        callee, task = self._callee(self._path, workflow), self.task

        def work() -> Strand:
            if "workflow" not in self._scheduler.delegated:
                return callee.complete(data)
            callee._interrupt(task)
            return callee.run_workflow(workflow, data)

        self._in_background(callee, work, None)

    def _in_background(self, callee: "Flow", work: Callable[[], Strand], owner: object) -> None:
        async def strand(path: Path) -> None:
            callee._path, callee._timers = path, ()
            try:
                await work()
            except Fault as fault:
                self.warn(redacted(fault, self._scheduler.secrets))

        self._scheduler.detach(strand, owner)
