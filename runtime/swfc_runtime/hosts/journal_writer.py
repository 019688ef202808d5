"""Collects one run's entries and commits them."""

import time
from collections.abc import Callable, Mapping, Sequence

from ..errors import Json
from ..host import Effect
from ..stores import journal
from ..stores.database import Store, encode
from ..stores.inbox import Arrival
from ..stores.journal import Change, Entry, Saved
from ..stores.runs import ENDED
from .journal_replay import WAITS, Replay

# Between two waits. A loop that only computes would otherwise fill the disk with its passes.
MOST_TASKS_IN_A_STEP = 1000

OnEntry = Callable[[Entry], None]


class Writer:
    def __init__(self, store: Store, saved: Saved, replay: Replay, on_entry: OnEntry | None) -> None:
        self.status = saved.run.status
        self.urgent = False
        """Whether the run has to wait for a commit before anything outside it may happen."""
        self.entries: list[str] = []
        self._store = store
        self._run_id = saved.run.id
        self._page = saved.pages
        self._events = sum(arrival.task is None for arrival in saved.arrivals)
        self._on_entry = on_entry
        self._untold: list[Entry] = []
        self._last_visit = replay.last_visit
        self._recorded = replay.open_visits
        self._open: dict[int, str] = {}
        self._visits: dict[str, int | None] = {}
        self._under_way = replay.under_way
        self._tasks_in_step = 0
        # What an earlier owner left in the store may be a step behind, and is written anew.
        self._listening: dict[int, Sequence[Json]] = {}
        self._listening_changed = saved.pages > 0
        self._open_tasks: Mapping[str, dict[str, Json]] | None = None if saved.pages else {}

    def add(self, kind: str, fields: Mapping[str, Json], *, urgent: bool = False) -> None:
        entry = {"is": kind, "at": time.time(), **fields}
        self.entries.append(encode(entry))
        self.urgent |= urgent
        if self._on_entry is not None:
            self._untold.append(entry)

    def trace(self, record: dict[str, Json]) -> None:
        """Add what is new of a task. A replay goes through the old again."""
        visit = record["visit"]
        if record["status"] == "running":
            self._open[visit] = record["reference"]
            self._tasks_in_step += 1
            if visit > self._last_visit and self._tasks_in_step <= MOST_TASKS_IN_A_STEP:
                self._recorded.add(visit)
                self.add("task", record)
            return
        self._open.pop(visit, None)
        self._listening_changed |= self._listening.pop(visit, None) is not None
        if visit in self._recorded:
            self._recorded.remove(visit)
            self.add("task", record)

    def visit_of(self, effect: Effect) -> int | None:
        """Branches may share a task. Of its visits, this is the one that last began or got an answer."""
        reference = effect["task"]["reference"]
        visit = next((visit for visit in reversed(self._open) if self._open[visit] == reference), None)
        self._visits[effect["key"]] = visit
        return visit

    def answered(self, key: str) -> None:
        self._under_way.discard(key)
        if (visit := self._visits.pop(key)) in self._open:
            self._open[visit] = self._open.pop(visit)

    def stopped(self, key: str) -> None:
        del self._visits[key]
        if key in self._under_way:
            self._under_way.remove(key)
            self.add("stop", {"key": key})

    def started(self, effect: Effect, visit: int | None, fields: Mapping[str, Json], *, urgent: bool) -> None:
        if effect["kind"] in WAITS and effect["key"] in self._under_way:
            return
        self._under_way.add(effect["key"])
        named = {"key": effect["key"], "kind": effect["kind"], "task": effect["task"]["name"], **fields}
        self.add("start", named | ({"visit": visit} if visit in self._recorded else {}), urgent=urgent)

    def listen(self, visit: int | None, filters: Sequence[Json]) -> None:
        """A run listens for as long as the task lasts, so it misses nothing between two of its events."""
        known = self._listening.get(visit or 0, None)
        if known is None or (known and (not filters or any(each not in known for each in filters))):
            self._listening[visit or 0] = [*(known or ()), *filters] if filters else []
            self._listening_changed = True

    def end_step(self, *, replaying: bool) -> None:
        if (count := self._tasks_in_step - MOST_TASKS_IN_A_STEP) > 0 and not replaying:
            self.add("omitted", {"count": count})
        self._tasks_in_step = 0

    def is_behind(self, open_tasks: Mapping[str, dict[str, Json]]) -> bool:
        return self.urgent or self._listening_changed or open_tasks != self._open_tasks

    async def commit(
        self,
        status: str | None,
        open_tasks: Mapping[str, dict[str, Json]] | None = None,
        outcome: str | None = None,
    ) -> list[Arrival]:
        """Without `open_tasks`, what the run waits for stays as it is in the store."""
        change = Change(self.entries, status, outcome)
        if open_tasks is not None:
            if self._listening_changed:
                change.listening, self._listening_changed = list(self._listening.values()), False
            if open_tasks != self._open_tasks:
                change.open_tasks = self._open_tasks = open_tasks
        page, told = self._page, self._untold
        self._page += bool(self.entries)
        self.entries, self._untold, self.urgent = [], [], False
        before = self.status
        self.status, arrivals = await self._store.write(
            journal.commit, self._run_id, page, self._events, change
        )
        self._events += sum(arrival.task is None for arrival in arrivals)
        if self._on_entry is not None:
            for entry in told:
                self._on_entry(entry)
        if self.status not in ENDED and (before == "suspended") != (self.status == "suspended"):
            self.add("resume" if before == "suspended" else "suspend", {}, urgent=True)
        return arrivals
