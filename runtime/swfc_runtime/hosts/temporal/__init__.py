"""Runs workflows on Temporal. This needs the `temporal` extra."""

from ...extras import require

require("temporalio", "temporal")

from .service import TASK_QUEUE, Service  # noqa: E402
from .workers import connect, replayer, worker  # noqa: E402

__all__ = ["TASK_QUEUE", "Service", "connect", "replayer", "worker"]
