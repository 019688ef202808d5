"""Times several jobs in alternating rounds, so that a change in the machine's load meets them all."""

import statistics
import time
from collections.abc import Awaitable, Callable, Sequence

Job = Callable[[], Awaitable[object]]

ROUNDS = 15
_SECONDS_A_ROUND = 0.02


async def _once(job: Job, count: int) -> float:
    start = time.process_time()
    for _ in range(count):
        await job()
    return (time.process_time() - start) / count


async def seconds_each(jobs: Sequence[Job]) -> list[float]:
    """The median processor time of one run of each."""
    for job in jobs:
        await job()
    counts = [max(1, int(_SECONDS_A_ROUND / max(await _once(job, 3), 1e-7))) for job in jobs]
    rounds = [
        [await _once(job, count) for job, count in zip(jobs, counts, strict=True)] for _ in range(ROUNDS)
    ]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]
