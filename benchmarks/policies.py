"""The time of one decision: a Choice, a DMN table, Rego in process, and the same Rego on `opa`'s server.

Each workflow has 120 such states in a row, on inputs that take every route. A figure is the time of a run
divided by that, so it includes reading the input and writing the result. The server is on loopback, and is
asked both by swfc and by a bare client that keeps its connection.

usage: python benchmarks/policies.py
"""

import asyncio
import http.client
import json
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import swfc
from swfc_runtime import MemoryHost

ROUNDS = 7
TABLE = Path(__file__).parents[1] / "examples" / "leave" / "route.dmn"
REGO = """\
package leave

route := "automatic" if {
    input.kind in {"holiday", "sick"}
    input.days <= 3
} else := "manager" if {
    input.days <= 10
} else := "executive"
"""
REQUESTS = [{"days": days, "kind": kind} for days in (2, 7, 15) for kind in ("holiday", "unpaid")]
ROUTES = ["automatic", "manager", "manager", "manager", "executive", "executive"]

Trial = Callable[[], Awaitable[float]]
"""Gives the seconds that one decision took."""


@contextmanager
def opa_server(folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command = ["opa", "run", "--server", f"--addr=127.0.0.1:{port}", "--skip-version-check"]
    with subprocess.Popen(
        [*command, "--log-level=error", "leave.rego"], cwd=folder, stderr=subprocess.DEVNULL
    ) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield port
        finally:
            process.kill()


def compiled(folder: Path, states: list[dict[str, Any]], policies: list[dict[str, Any]]) -> Any:
    """The states in a row."""
    for number, state in enumerate(states):
        state["name"] = f"S{number}"
        for rule in state.get("choices", [state]):
            rule["default" if "default" in rule else "next"] = f"S{number + 1}"
    last = {"name": f"S{len(states)}", "type": "Task", "end": True}
    workflow = {"name": "decide", "start": "S0", "states": [*states, last]}
    (folder / "decide.json").write_text(json.dumps({"policies": policies, "workflows": [workflow]}))
    return swfc.load(folder / "decide.json")


def evaluations(folder: Path, count: int, **policy: str) -> Any:
    state = {"type": "EvaluatePolicy", "policy": "urn:cascade:policy:route"}
    states = [
        {
            **state,
            "parameters": f"$.input[{number % len(REQUESTS)}]",
            "resultPath": f"$.r{number % len(REQUESTS)}",
        }
        for number in range(count)
    ]
    return compiled(folder, states, [{"name": "route", **policy}])


def choices(folder: Path, count: int) -> Any:
    def rules(request: str) -> list[dict[str, Any]]:
        short = {"variable": f"{request}.days", "numericLessThanEquals": 3}
        paid = {"not": {"variable": f"{request}.kind", "stringEquals": "unpaid"}}
        return [{"and": [short, paid]}, {**short, "numericLessThanEquals": 10}, {"default": None}]

    states = [{"type": "Choice", "choices": rules(f"$.input[{n % len(REQUESTS)}]")} for n in range(count)]
    return compiled(folder, states, [])


def running(module: Any, host: MemoryHost, count: int, repeats: int, *, decides: bool = True) -> Trial:
    async def trial() -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            output = await module.run(REQUESTS, host=host)
        elapsed = time.perf_counter() - start
        assert not decides or [output[f"r{number}"] for number in range(len(ROUTES))] == ROUTES
        return elapsed / repeats / count

    return trial


def asking(connection: http.client.HTTPConnection, count: int) -> Trial:
    async def trial() -> float:
        start = time.perf_counter()
        for number in range(count):
            body = json.dumps({"input": REQUESTS[number % len(REQUESTS)]}).encode()
            connection.request("POST", "/v1/data/leave/route", body)
            assert json.load(connection.getresponse())["result"] == ROUTES[number % len(ROUTES)]
        return (time.perf_counter() - start) / count

    return trial


async def measure(folder: Path, port: int) -> dict[str, float]:
    count, url = 120, f"http://127.0.0.1:{port}"
    async with MemoryHost() as host:
        with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            trials = {
                "Choice": running(choices(folder, count), host, count, 50, decides=False),
                "DMN": running(evaluations(folder, count, source=TABLE.read_text()), host, count, 50),
                "Rego in process": running(
                    evaluations(folder, count, source=REGO, rule="route"), host, count, 3
                ),
                "Rego server, by swfc": running(
                    evaluations(folder, count, url=url, rule="leave/route"), host, count, 1
                ),
                "Rego server, bare client": asking(connection, count),
            }
            # In turns, so that a change in the machine's load falls on all. The first round warms up.
            rounds = [{name: await trial() for name, trial in trials.items()} for _ in range(ROUNDS + 1)][1:]
    return {name: statistics.median(each[name] for each in rounds) for name in trials}


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (Path(scratch) / "leave.rego").write_text(REGO)
        with opa_server(Path(scratch)) as port:
            times = asyncio.run(measure(Path(scratch), port))
    server = times["Rego server, bare client"]
    print(f"{'':26}{'µs':>10}{'of the bare client':>22}")
    for name, seconds in times.items():
        print(f"{name:26}{seconds * 1e6:10.1f}{seconds / server:22.3f}")
    if times["Rego in process"] >= server:
        sys.exit("Rego in process is no faster than the server")


if __name__ == "__main__":
    main()
