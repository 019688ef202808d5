"""The specification's lifecycle events, made from a run's journal entries once they are committed."""

import logging
import time
import uuid
from collections.abc import Callable, Iterable

from ..errors import Json
from ..stores.journal import Entry
from ..stores.runs import Run
from ..times import iso_time


class Lifecycle:
    """Each event's `subject` is the run's id, and its `source` the workflow."""

    def __init__(self, run: Run, listener: Callable[[Json], None], past: Iterable[Entry] = ()) -> None:
        self._run = run
        self._listener: Callable[[Json], None] | None = None
        self._name = f"{run.definition['name']}-{run.id}.{run.definition['namespace']}"
        self._open: dict[int, str] = {}
        self._faulted: set[str] = set()
        self._listening: set[int] = set()
        for entry in past:
            self.on_entry(entry)
        self._listener = listener

    def workflow(self, what: str, at: float | None = None, **data: Json) -> None:
        self._publish("workflow", what, at or time.time(), {"name": self._name, **data})

    def on_entry(self, entry: Entry) -> None:
        at = entry["at"]
        match entry["is"]:
            case "begin":
                self.workflow("started", at, definition=self._run.definition)
            case "start" if "filters" in entry and "visit" in entry and entry["visit"] not in self._listening:
                self._listening.add(entry["visit"])
                self.workflow("correlation-started", at)
            case "suspend" | "resume":
                what = "suspended" if entry["is"] == "suspend" else "resumed"
                self.workflow(what, at)
                self.open_tasks(what)
            case "task":
                self._task_changed(entry, at)

    def open_tasks(self, what: str) -> None:
        for reference in self._open.values():
            self._task(what, time.time(), reference)

    def _task_changed(self, entry: Entry, at: float) -> None:
        visit, reference, status = entry["visit"], entry["reference"], entry["status"]
        if status == "running":
            self._open[visit] = reference
            self._task("created", at, reference)
            self._task("retried" if reference in self._faulted else "started", at, reference)
            self._faulted.discard(reference)
            return
        self._open.pop(visit, None)
        if visit in self._listening and status == "completed":
            self.workflow("correlation-completed", at)
        self._listening.discard(visit)
        if status == "faulted":
            self._faulted.add(reference)
            self._task(status, at, reference, error=entry.get("error"))
        else:
            # The specification has no event for a task whose condition is false.
            self._task("completed" if status == "skipped" else status, at, reference)

    def _task(self, what: str, at: float, reference: str, **data: Json) -> None:
        self._publish("task", what, at, {"workflow": self._name, "task": reference, **data})

    def _publish(self, of: str, what: str, at: float, data: dict[str, Json]) -> None:
        if self._listener is None:
            return
        event = {
            "specversion": "1.0",
            "id": str(uuid.uuid4()),
            "source": "/{namespace}/{name}/{version}".format_map(self._run.definition),
            "type": f"io.serverlessworkflow.{of}.{what}.v1",
            "subject": self._run.id,
            "time": iso_time(at),
            "data": {**data, f"{what.removeprefix('correlation-')}At": iso_time(at)},
        }
        try:
            self._listener(event)
        except Exception:
            logging.getLogger("swfc").exception("on_lifecycle failed")
