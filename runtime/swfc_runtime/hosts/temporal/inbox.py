"""What reaches a run from outside: its events, and the completions of its open tasks."""

import json
from collections import Counter
from collections.abc import Iterable
from hashlib import sha256

from ...buses.memory import Mailbox
from ...errors import Json
from ...events import passes
from ...host import Answer, Effect


class Inbox:
    def __init__(self, kept: Iterable[Json], seen: Iterable[str]) -> None:
        """Both come from the run that this one continues."""
        self.mailbox = Mailbox(kept)
        self.seen = dict.fromkeys(seen)
        self.receives: dict[str, Effect] = {}
        self._positions: dict[str, int] = {}

    def is_repeat(self, event: Json) -> bool:
        return event.get("id") is not None and _identity(event, 0) in self.seen

    def put(self, event: Json) -> None:
        """Keep the event, unless one with its source and id has come before."""
        if not self.is_repeat(event):
            self.seen[_identity(event, 0)] = None
            self.mailbox.put(event)

    def give(self, events: Iterable[Json]) -> None:
        """Keep a list of events, with the repeats that it has. To give the same list again adds nothing."""
        repeats: Counter[str] = Counter()
        for event in events:
            first = _identity(event, 0)
            if (identity := _identity(event, repeats[first])) not in self.seen:
                self.seen[identity] = None
                self.mailbox.put(event)
            repeats[first] += 1

    def listen(self, effect: Effect) -> None:
        self.receives[effect["key"]] = effect
        self._positions[effect["key"]] = effect["args"]["after"] + 1

    def forget(self, key: str) -> None:
        self.receives.pop(key, None)
        self._positions.pop(key, None)

    def wants(self, event: Json) -> bool:
        waits = (effect["args"] for effect in self.receives.values() if "open_task" not in effect["args"])
        return not self.is_repeat(event) and any(passes(event, args["filters"]) for args in waits)

    def earliest(self) -> Answer | None:
        """Of all the branches that listen, the one whose event came first goes first."""
        for key, start in self._positions.items():
            self._positions[key] = self.mailbox.find(self.receives[key]["args"]["filters"], start)
        key = min(self._positions, key=self._positions.__getitem__, default="")
        if (position := self._positions.get(key, self.mailbox.end)) == self.mailbox.end:
            return None
        return {"key": key, "value": {"position": position, "event": self.mailbox.events[position]}}


def _identity(event: Json, repeat: int) -> str:
    what = event if event.get("id") is None else [event.get("source"), event["id"]]
    return sha256(json.dumps([what, repeat], default=repr).encode()).hexdigest()[:24]
