"""Many runs in one process, in memory or on a store."""

from ..stores.errors import Conflict, EngineError, NotFound, QueueFull, Rejected, RunCancelled, StoreError
from ..stores.runs import Run
from .engine import Engine

__all__ = [
    "Conflict",
    "Engine",
    "EngineError",
    "NotFound",
    "QueueFull",
    "Rejected",
    "Run",
    "RunCancelled",
    "StoreError",
]
