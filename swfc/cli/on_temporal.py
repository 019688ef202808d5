"""`swfc run --temporal`: one run, with a worker of its own."""

import asyncio
import threading
import uuid
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import click

from swfc_runtime import WorkflowError, WorkflowWaiting
from swfc_runtime.errors import STANDARD_TYPES, Fault
from swfc_runtime.extras import require

from .request import RunRequest

if TYPE_CHECKING:
    from temporalio.client import Client, WorkflowHandle

    from swfc_runtime.hosts.temporal import Service


@asynccontextmanager
async def reaching(address: str) -> AsyncIterator["Client"]:
    """A client. What goes wrong with the server ends the command with a message."""
    try:
        require("temporalio", "temporal")
    except Fault as fault:
        raise click.ClickException(str(fault)) from None
    from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
    from temporalio.service import RPCError

    from swfc_runtime.hosts.temporal import connect

    try:
        client = await connect(address)
    except (RuntimeError, ValueError, OSError) as error:
        raise click.ClickException(f"cannot connect to Temporal at {address}: {error}") from None
    try:
        await client.workflow_service.describe_namespace(DescribeNamespaceRequest(namespace=client.namespace))
        yield client
    except RPCError as error:
        raise click.ClickException(f"Temporal at {address} says: {error.message}") from None


async def run_on_temporal(request: RunRequest, address: str, run_id: str | None) -> Any:
    async with reaching(address) as client:
        from swfc_runtime.hosts.temporal import Service, worker

        run_id = run_id or f"{request.program.name}-{uuid.uuid4()}"
        tasks = _Tasks(request.on_task) if request.on_task else None
        service = Service(
            [request.program.imported()],
            functions=request.functions,
            secrets=request.secrets,
            settings=request.settings,
            activity_queue=request.activity_queue,
            on_task=tasks.tell if tasks else None,
            on_effect=request.on_effect,
            on_emit=request.on_emit,
        )
        # No other run shares the queue, so this worker's functions and secrets serve only this one.
        queue = f"swfc-run-{sha256(run_id.encode(errors='replace')).hexdigest()[:16]}"
        handle = await _start(client, service, request, run_id, queue)
        async with worker(client, service, task_queue=queue, grace=0):
            try:
                return await _outcome(handle)
            except WorkflowWaiting:
                if tasks:
                    tasks.close("waiting")
                raise
            finally:
                if tasks:
                    tasks.close("cancelled")


async def _start(
    client: "Client", service: "Service", request: RunRequest, run_id: str, queue: str
) -> "WorkflowHandle[Any, Any]":
    from swfc_runtime.hosts.temporal.payloads import packed
    from swfc_runtime.hosts.temporal.runs import code_of, start

    code, handle = service.codes[0], client.get_workflow_handle(run_id)
    try:
        if await start(client, code.main.name, request.input, request.context, request.events, run_id, queue):
            return handle
    except Fault as fault:
        problem = dict(fault.problem)
        raise WorkflowError(STANDARD_TYPES + problem.pop("kind"), **problem) from None
    found = await handle.describe()
    if found.workflow_type not in {*code.names, *(each.name for each in code.workflows.values())}:
        raise click.UsageError(f"the run {run_id!r} belongs to another workflow, {found.workflow_type!r}")
    if found.close_time is None:
        if found.task_queue == queue and code_of(found) not in (None, code.id):
            raise click.ClickException(
                f"the run {run_id!r} was started by another version of this workflow, and only that can "
                "finish it: run the earlier source, or choose another --id"
            )
        for event in request.events:
            await handle.signal("event", packed(event, "The event"))
    return handle


async def _outcome(handle: "WorkflowHandle[Any, Any]") -> Any:
    from temporalio.client import WorkflowQueryFailedError
    from temporalio.service import RPCError

    from swfc_runtime.hosts.temporal.runs import result

    ending, pause = asyncio.create_task(result(handle)), 0.2
    try:
        while not (await asyncio.wait([ending], timeout=pause))[0]:
            pause = min(pause * 1.5, 2)
            asking = asyncio.create_task(handle.query("status"))
            await asyncio.wait([ending, asking], return_when=asyncio.FIRST_COMPLETED)
            if asking.cancel():
                break
            # A run that is busy, or between two workers, may not answer. It is asked again.
            with suppress(RPCError, WorkflowQueryFailedError):
                if asking.result()["idle"]:
                    raise WorkflowWaiting(
                        f"The run waits for an event, and stays on Temporal. Pick it up with --id {handle.id}"
                    )
        return ending.result()
    finally:
        ending.cancel()


class _Tasks:
    """Joins the traces of the run, its children and its successors, without what replays repeat."""

    def __init__(self, on_task: Callable[[dict[str, Any]], None]) -> None:
        self._on_task = on_task
        self._told: dict[str, int] = {}
        self._open: dict[tuple[str, int], dict[str, Any]] = {}
        self._visits = 0
        self._closed = False
        self._lock = threading.Lock()

    def tell(self, run: str, number: int, record: dict[str, Any]) -> None:
        with self._lock:
            if self._closed or number < self._told.get(run, 0):
                return
            self._told[run], key = number + 1, (run, record["visit"])
            if record["status"] == "running":
                self._visits += 1
                self._open[key] = {**record, "visit": self._visits}
                self._on_task(self._open[key])
            elif key in self._open:
                self._on_task({**self._open.pop(key), "status": record["status"]})

    def close(self, status: str) -> None:
        with self._lock:
            self._closed = True
            while self._open:
                self._on_task({**self._open.popitem()[1], "status": status})
