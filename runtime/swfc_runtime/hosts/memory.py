"""The host that performs effects at once and remembers nothing."""

import asyncio
import random
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

from .. import calls
from ..buses.memory import Mailbox, MemoryBus
from ..calls.context import CallContext, CallSettings, Resources
from ..errors import Fault, Json
from ..host import Answer, Effect, Session

# How long a loop may keep the event loop to itself, in seconds.
_TIME_SLICE = 0.002


class MemoryHost:
    """Runs workflows in this process. Its runs share connections, and hear each other's events."""

    def __init__(
        self,
        *,
        events: Iterable[Json] = (),
        wait_for_events: bool = True,
        on_emit: Callable[[Json], None] | None = None,
        on_task: Callable[[dict[str, Json]], None] | None = None,
        on_effect: Callable[[Effect], None] | None = None,
        settings: CallSettings | None = None,
    ) -> None:
        self._events = list(events)
        self._wait_for_events = wait_for_events
        self._on_emit = on_emit
        self._on_task = on_task
        self._on_effect = on_effect
        self._bus = MemoryBus()
        self._resources = Resources(settings or CallSettings())

    def publish(self, event: Json) -> None:
        """Give a CloudEvent to every run that has started. Each keeps it until a `listen` takes it."""
        self._bus.publish(event)

    def open(
        self,
        workflow: dict[str, Json],
        functions: Mapping[str, Callable[..., Any]],
        secrets: Mapping[str, Json],
    ) -> Session:
        return _MemorySession(
            self, workflow, CallContext(self._resources, functions, secrets, str(uuid.uuid4()))
        )

    async def aclose(self) -> None:
        await self._resources.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    async def _run_ended(self) -> None:
        pass


class SingleRunHost(MemoryHost):
    """The default. Nobody else can reach it, so no event will come, and it closes when its run ends."""

    def __init__(self) -> None:
        super().__init__(wait_for_events=False)

    async def _run_ended(self) -> None:
        await self.aclose()


class _MemorySession:
    delegated = ()

    def __init__(self, host: MemoryHost, workflow: dict[str, Json], context: CallContext) -> None:
        self.refusal = calls.refusal(workflow, context)
        self.tracing = host._on_task is not None
        self._host = host
        self._context = context
        self._loop = asyncio.get_running_loop()
        self._running: dict[str, asyncio.Handle | asyncio.Task[None]] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._answers: dict[str, Answer] = {}
        self._receives: dict[str, tuple[Sequence[Json], int]] = {}
        self._news = asyncio.Event()
        self._slice_ends = time.monotonic() + _TIME_SLICE
        self._mailbox = Mailbox()
        if "receive" in workflow["effects"]:
            self._mailbox = Mailbox(host._events)
            host._bus.subscribe(self._deliver)

    def start(self, effect: Effect) -> None:
        if self._host._on_effect is not None:
            self._host._on_effect(effect)
        key, args = effect["key"], effect["args"]
        done = {"key": key, "value": None}
        match effect["kind"]:
            case "sleep" | "timeout":
                self._running[key] = self._loop.call_later(args["seconds"], self._finish, done)
            case "receive":
                self._receives[key] = (args["filters"], args["after"] + 1)
            case "emit":
                if self._host._on_emit is not None:
                    self._host._on_emit(args["event"])
                self._host._bus.publish(args["event"], sender=self._deliver)
                self._running[key] = self._loop.call_soon(self._finish, done)
            case _:
                self._running[key] = task = self._loop.create_task(self._call(effect))
                self._tasks.add(task)
                task.add_done_callback(self._tasks.discard)

    def cancel(self, key: str) -> None:
        self._answers.pop(key, None)
        self._receives.pop(key, None)
        if key in self._running:
            self._running.pop(key).cancel()

    async def next(self) -> Answer | None:
        while True:
            if self._receives:
                # Events that are already here would never let a timer, or another run, have its turn.
                await self._give_way()
            if self._answers:
                return self._answers.pop(next(iter(self._answers)))
            if (received := self._earliest_event()) is not None:
                return received
            if not self._running and not self._host._wait_for_events:
                return None
            self._news.clear()
            await self._news.wait()

    def ask(self, effect: Effect) -> Json:
        match effect["kind"]:
            case "now":
                return time.time()
            case "random":
                return random.random()
            case "run_id":
                return self._context.run_id
            case "uuid":
                return str(uuid.uuid4())
            case "take":
                return self._mailbox.take(effect["args"]["position"])
        raise ValueError(f"This host does not know the effect {effect['kind']!r}")

    async def checkpoint(self, number: int, timers: Sequence[str]) -> str | None:
        await self._give_way()
        for key in timers:
            if self._answers.pop(key, None) is not None:
                return key
        return None

    def trace(self, record: dict[str, Json]) -> None:
        if self._host._on_task is not None:
            self._host._on_task(record)

    async def close(self) -> None:
        self._host._bus.unsubscribe(self._deliver)
        for key in list(self._running):
            self.cancel(key)
        try:
            if self._tasks:
                await asyncio.wait(self._tasks)
        finally:
            await self._host._run_ended()

    async def _give_way(self) -> None:
        if time.monotonic() >= self._slice_ends:
            await asyncio.sleep(0)
            self._slice_ends = time.monotonic() + _TIME_SLICE

    async def _call(self, effect: Effect) -> None:
        try:
            answer = await calls.answer(effect, self._context)
        except (Exception, asyncio.CancelledError) as error:
            # If this session cancelled the call, `_finish` drops the answer. Otherwise the run must hear.
            fault = Fault("runtime", str(error), title=type(error).__name__)
            answer = {"key": effect["key"], "error": fault.problem}
        self._finish(answer)

    def _finish(self, answer: Answer) -> None:
        if self._running.pop(answer["key"], None) is not None:
            self._answers[answer["key"]] = answer
            self._news.set()

    def _deliver(self, event: Json) -> None:
        self._mailbox.put(event)
        self._news.set()

    def _earliest_event(self) -> Answer | None:
        """Of all the branches that listen, the one whose event came first goes first."""
        mailbox = self._mailbox
        winner, earliest = None, mailbox.end
        for key, (filters, start) in self._receives.items():
            position = mailbox.find(filters, start)
            self._receives[key] = (filters, position)
            if position < earliest:
                winner, earliest = key, position
        if winner is None:
            return None
        del self._receives[winner]
        return {"key": winner, "value": {"position": earliest, "event": mailbox.events[earliest]}}
