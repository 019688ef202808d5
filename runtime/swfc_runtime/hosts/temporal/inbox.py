"""What reaches a run from outside: its events, and the completions of its open tasks."""

import json
from collections.abc import Iterable

from ...buses.memory import Mailbox
from ...errors import Json
from ...events import passes
from ...host import Answer, Effect


class Inbox:
    def __init__(self, events: Iterable[Json], seen: Iterable[str]) -> None:
        self.mailbox = Mailbox(events)
        self.seen = dict.fromkeys([*seen, *filter(None, map(_identity, self.mailbox.events.values()))])
        self.receives: dict[str, Effect] = {}
        self._positions: dict[str, int] = {}

    def put(self, event: Json) -> None:
        """Keep the event, unless one with its source and id has come before."""
        if identity := _identity(event):
            if identity in self.seen:
                return
            self.seen[identity] = None
        self.mailbox.put(event)

    def listen(self, effect: Effect) -> None:
        self.receives[effect["key"]] = effect
        self._positions[effect["key"]] = effect["args"]["after"] + 1

    def forget(self, key: str) -> None:
        self.receives.pop(key, None)
        self._positions.pop(key, None)

    def wants(self, event: Json) -> bool:
        waits = (effect["args"] for effect in self.receives.values())
        return any("open_task" not in args and passes(event, args["filters"]) for args in waits)

    def earliest(self) -> Answer | None:
        """Of all the branches that listen, the one whose event came first goes first."""
        for key, start in self._positions.items():
            self._positions[key] = self.mailbox.find(self.receives[key]["args"]["filters"], start)
        key = min(self._positions, key=self._positions.__getitem__, default="")
        if (position := self._positions.get(key)) in (None, self.mailbox.end):
            return None
        self.forget(key)
        return {"key": key, "value": {"position": position, "event": self.mailbox.events[position]}}


def _identity(event: Json) -> str | None:
    return None if event.get("id") is None else json.dumps([event.get("source"), event["id"]])
