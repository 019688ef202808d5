"""Starts runs over HTTP, kills the server halfway, and checks that each acknowledged run completes once.

Each run calls a function, waits a moment, and calls it again. A start that gets no reply is sent again
with the same id. A call that was under way at the kill is made again, and must repeat its idempotency key.

usage: python benchmarks/serve_kill.py [STARTS [CONNECTIONS]]
"""

import asyncio
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from swfc_runtime.engine import Engine

PATIENCE = 300

WORKFLOW = """\
document: {dsl: 1.0.3, namespace: benchmarks, name: order, version: 1.0.0}
do:
  - reserve: {call: note, with: {step: reserve, n: '${ .n }'}}
  - pause: {wait: {milliseconds: 500}}
  - charge: {call: note, with: {step: charge, n: '${ .n }'}}
"""
FUNCTIONS = """\
from swfc_runtime import idempotency_key

calls = open("calls.txt", "a", buffering=1)

async def note(step, n):
    calls.write(f"{n} {step} {idempotency_key()}\\n")
    return {"n": n}
"""


@dataclass
class Report:
    acknowledged: int = 0
    sent_again: int = 0
    unfinished_at_the_kill: int = 0
    calls_made_again: int = 0
    seconds_to_the_kill: float = 0
    seconds: float = 0
    faults: list[str] = field(default_factory=list)


class Connection:
    """Bare HTTP, since a client library would take more of the machine than the server does."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def ask(self, line: str, body: str = "") -> bytes | None:
        """None if the connection broke. While nothing listens, this waits."""
        while self._streams is None:
            try:
                self._streams = await asyncio.open_connection("127.0.0.1", self._port)
            except ConnectionError:
                await asyncio.sleep(0.1)
        reader, writer = self._streams
        writer.write(
            f"{line} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        with suppress(ConnectionError, asyncio.IncompleteReadError):
            head = await reader.readuntil(b"\r\n\r\n")
            reply = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"{line} was refused: {reply!r}")
            return reply
        self.close()
        return None

    async def total(self, query: str = "") -> int:
        while (reply := await self.ask(f"GET /runs?size=1&{query}")) is None:
            pass
        return int(json.loads(reply)["total"])

    def close(self) -> None:
        if self._streams is not None:
            self._streams[1].close()
            self._streams = None


def _server(folder: Path, port: int) -> subprocess.Popen[bytes]:
    options = ["order.yaml", "--bind=functions.py", "--store=runs.db", f"--port={port}"]
    with (folder / "log.txt").open("a") as log:
        return subprocess.Popen([sys.executable, "-m", "swfc", "serve", *options], cwd=folder, stderr=log)


async def _load(folder: Path, starts: int, connections: int, report: Report) -> None:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server, numbers = _server(folder, port), iter(range(starts))

    async def kill() -> None:
        nonlocal server
        server.kill()
        report.seconds_to_the_kill = time.perf_counter() - began
        server.wait()
        async with Engine(folder / "runs.db", recover=False) as engine:
            report.unfinished_at_the_kill = await engine.count() - await engine.count(status="completed")
        server = _server(folder, port)

    async def caller() -> None:
        with closing(Connection(port)) as connection:
            for n in numbers:
                body = json.dumps({"workflow_id": "order", "input": {"n": n}, "instance_id": f"order-{n}"})
                while await connection.ask("POST /workflow/start", body) is None:
                    report.sent_again += 1
                report.acknowledged += 1
                if report.acknowledged == starts // 2:
                    await kill()

    try:
        with closing(Connection(port)) as watcher:
            await watcher.total()
            began = time.perf_counter()
            await asyncio.gather(*(caller() for _ in range(connections)))
            while await watcher.total("status=completed") < await watcher.total():
                await asyncio.sleep(0.2)
            report.seconds = time.perf_counter() - began
    finally:
        server.kill()
        server.wait()


async def _audit(folder: Path, starts: int, report: Report) -> None:
    keys: dict[tuple[int, str], list[str]] = defaultdict(list)
    for number, step, key in map(str.split, (folder / "calls.txt").read_text().splitlines()):
        keys[int(number), step].append(key)
    report.calls_made_again = sum(len(each) - 1 for each in keys.values())
    async with Engine(folder / "runs.db", recover=False) as engine:
        runs = {run.id: run for run in await engine.runs(limit=2 * starts)}
        if len(runs) != starts:
            report.faults.append(f"{len(runs)} runs are stored")
        for n in range(starts):
            if (run := runs.get(f"order-{n}")) is None or (run.status, run.output) != ("completed", {"n": n}):
                report.faults.append(f"order-{n} did not complete")
                continue
            tasks = [(task["name"], task["status"]) for task in (await engine.history(run.id))["tasks"]]
            if tasks != [(name, "completed") for name in ("reserve", "pause", "charge")]:
                report.faults.append(f"order-{n} went through {tasks}")
            if any(len(set(keys[n, step])) != 1 or len(keys[n, step]) > 2 for step in ("reserve", "charge")):
                report.faults.append(f"order-{n} did not make each call under one key")


def measure(folder: Path, starts: int = 5000, connections: int = 50) -> Report:
    (folder / "order.yaml").write_text(WORKFLOW)
    (folder / "functions.py").write_text(FUNCTIONS)
    report = Report()
    asyncio.run(asyncio.wait_for(_load(folder, starts, connections, report), PATIENCE))
    asyncio.run(_audit(folder, starts, report))
    return report


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report = measure(Path(folder), *map(int, sys.argv[1:3]))
    rate = report.acknowledged // 2 / report.seconds_to_the_kill
    print(f"{report.acknowledged} starts acknowledged, {rate:.0f} a second before the kill")
    print(
        f"At the kill: {report.unfinished_at_the_kill} runs unfinished, {report.sent_again} starts unanswered"
    )
    print(
        f"{report.calls_made_again} calls were made again. With the restart, it took {report.seconds:.1f} s"
    )
    if report.faults:
        sys.exit("\n".join(report.faults[:20]))
    print("Every acknowledged run completed exactly once")


if __name__ == "__main__":
    main()
