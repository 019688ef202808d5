"""How a run ended, as the command line reports it."""

import json
from dataclasses import dataclass, field
from typing import Any

from swfc_runtime import jq

from ..compiler import deep_recursion

EXIT_CODES = {"completed": 0, "faulted": 1, "waiting": 3}


@dataclass
class Outcome:
    keeps_history: bool
    status: str = "completed"
    output: Any = None
    error: Any = None
    tasks: dict[int, dict[str, Any]] = field(default_factory=dict)
    emitted: list[Any] = field(default_factory=list)

    def on_task(self, task: dict[str, Any]) -> None:
        self.tasks[task["visit"]] = {key: task[key] for key in ("name", "reference", "status")}

    def to_json(self) -> dict[str, Any]:
        ending = {"status": self.status, "output": self.output, "error": self.error}
        return ending | {"tasks": list(self.tasks.values()), "emitted": self.emitted}


def json_bytes(value: Any) -> bytes:
    """UTF-8 whatever the terminal's encoding, with jq's spelling of the numbers that JSON lacks."""
    with deep_recursion():
        try:
            text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
        except ValueError:
            text = json.dumps(json.loads(jq.tojson(value)), indent=2, ensure_ascii=False)
    return (text + "\n").encode(errors="backslashreplace")
