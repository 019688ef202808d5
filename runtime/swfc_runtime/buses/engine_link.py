"""An engine's end of a bus."""

import asyncio
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from ..errors import Json
from ..stores import documents, inbox
from ..stores.database import Database
from ..stores.errors import Conflict, NotFound, Rejected
from . import Deliver
from .link import Link, log

if TYPE_CHECKING:
    from ..engine import Engine
    from ..engine.runner import Runner

# How long an event is held back for a run that has emitted, or is being recovered, in seconds.
_AFTER_AN_EMIT = 2.0
_AFTER_A_RESTART = 10.0


class EngineLink:
    """A reply can be back before the run that emitted has stored its `listen`, so arrivals wait for that."""

    def __init__(self, url: str, engine: "Engine", on_event: Deliver | None) -> None:
        self._link = Link(url)
        self._engine = engine
        self._on_event = on_event
        self._moving: dict[Runner, float] = {}
        self.hears = self._link.hears
        self.aclose = self._link.aclose

    async def open(self, recovered: Iterable["Runner"], *, durable: bool) -> None:
        self._moving = dict.fromkeys(recovered, time.monotonic() + _AFTER_A_RESTART)
        name = await self._engine.store.write(_name) if durable else None
        await self._link.open(self._deliver, self._answer, name)

    async def publish(self, event: Json, sender: "Runner | None") -> None:
        if sender is not None and self.hears and sender not in self._moving:
            self._forget_settled()
            self._moving[sender] = time.monotonic() + _AFTER_AN_EMIT
        await self._link.publish(event)

    async def _deliver(self, event: Json) -> None:
        self._forget_settled()
        for runner, limit in list(self._moving.items()):
            while _is_moving(runner) and time.monotonic() < limit:
                await asyncio.sleep(0.001)
        try:
            await self._engine.publish(event)
        except Rejected as error:
            log.warning("An event from the bus was dropped: %s", error)
            return
        if self._on_event is not None:
            await self._on_event(event)

    async def _answer(self, run_id: str, key: str, data: Json) -> None:
        with suppress(NotFound, Conflict, Rejected):
            if not (await self._engine.store.read(inbox.open_task, run_id, key)).get("human"):
                await self._engine.complete(run_id, key, data)

    def _forget_settled(self) -> None:
        self._moving = {runner: limit for runner, limit in self._moving.items() if _is_moving(runner)}


def _is_moving(runner: "Runner") -> bool:
    if runner.task.done() or (session := runner.session) is None:
        return not runner.task.done()
    return not session.is_settled and session.writer.status != "suspended"


def _name(db: Database) -> str:
    """Under which the bus knows this store, wherever it is moved and whichever process opens it."""
    if (name := documents.of_kind(db, "bus").get("subscriber")) is None:
        documents.put(db, "bus", "subscriber", name := uuid.uuid4().hex)
    return str(name)
