"""Compiled workflows beside the same jobs in hand-written Python and in one precompiled libjq program.

Then the cost of one switch, of one step from task to task, and of a task when a host is attached.

usage: python benchmarks/workflows.py
"""

import asyncio
import json
import runpy
import statistics
from functools import partial
from pathlib import Path

import jq
from compiler import loaded
from timing import seconds_each

import swfc
from swfc_runtime import MemoryHost

WORKLOADS = sorted(path.parent for path in Path(__file__).parent.glob("workloads/*/workflow.yaml"))
TASKS = 200


async def compare(folder: Path) -> tuple[float, float]:
    by_hand = runpy.run_path(str(folder / "by_hand.py"))
    program = jq.compile((folder / "program.jq").read_text(encoding="utf-8"))

    async def by_libjq(data: object) -> object:
        return program.input_value(data).first()

    runs = (swfc.load(folder / "workflow.yaml").run, by_hand["run"], by_libjq)
    jobs = [partial(run, by_hand["INPUT"]) for run in runs]
    if len({json.dumps(await job(), sort_keys=True) for job in jobs}) != 1:
        raise SystemExit(f"{folder.name}: the three results differ")
    ours, python, libjq = await seconds_each(jobs)
    print(f"{folder.name:10} {ours * 1e6:10.1f} {ours / python:12.1f}x {libjq / ours:14.1f}x")
    return ours / python, libjq / ours


def switches(count: int) -> list[object]:
    """None of them jumps, so that each tests its case."""
    return [{f"t{n}": {"switch": [{"hit": {"when": f".n > {n}", "then": "end"}}]}} for n in range(count)]


def steps(count: int) -> list[object]:
    return [{f"t{n}": {"set": "${ .n += 1 }"}} for n in range(count)]


async def single_tasks() -> None:
    """The difference between a run of many and a run of one, so that starting a run does not count."""
    async with MemoryHost() as host, MemoryHost(on_task=lambda event: None) as tracing:
        for title, tasks, on in (
            ("one switch", switches, None),
            ("one step", steps, None),
            ("one step, on a host", steps, host),
            ("one step, traced", steps, tracing),
        ):
            modules = (loaded(tasks(count)) for count in (TASKS + 1, 1))
            many, one = await seconds_each([partial(each.run, {"n": 0}, host=on) for each in modules])
            print(f"{title:20} {(many - one) / TASKS * 1e6:6.2f} µs")


async def main() -> None:
    print(f"{'workload':10} {'µs a run':>10} {'swfc / hand':>13} {'libjq / swfc':>15}")
    ratios = [await compare(folder) for folder in WORKLOADS]
    python, libjq = map(statistics.geometric_mean, zip(*ratios, strict=True))
    print(f"{'geometric mean':21} {python:12.1f}x {libjq:14.1f}x\n")
    await single_tasks()


if __name__ == "__main__":
    asyncio.run(main())
