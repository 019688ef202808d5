"""Which tasks a run has visited, and when."""

from collections import deque

from ...errors import Json

KEPT = 5000
"""How many ended visits are remembered. A query's answer has to fit in one payload."""


class Timeline:
    def __init__(self) -> None:
        self.records = 0
        self.open: dict[int, dict[str, Json]] = {}
        self._ended: deque[dict[str, Json]] = deque(maxlen=KEPT)

    def add(self, record: dict[str, Json], now: float) -> None:
        self.records += 1
        if record["status"] == "running":
            self.open[record["visit"]] = {**record, "started": now, "ended": None}
        elif (visit := self.open.pop(record["visit"], None)) is not None:
            self._ended.append({**visit, "status": record["status"], "ended": now})

    @property
    def current(self) -> str | None:
        return next((visit["reference"] for visit in reversed(self.open.values())), None)

    def visits(self) -> list[dict[str, Json]]:
        return sorted([*self._ended, *self.open.values()], key=lambda visit: visit["visit"])
