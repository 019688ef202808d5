"""Gives an event to the runs that listen for it."""

import asyncio
import logging

from temporalio.client import Client, WorkflowQueryFailedError
from temporalio.service import RPCError, RPCStatusCode

from ...errors import Json
from .payloads import packed
from .service import Service

_OFFERS_AT_ONCE = 20


async def broadcast(
    client: Client, task_queue: str, service: Service, event: Json, *, sender: str = ""
) -> None:
    """Signal the runs on the queue that listen for the event now. Asking first keeps histories short."""
    listeners = [repr(code.id) for code in service.codes if "receive" in code.main.effects]
    if not listeners:
        return
    payload, turns = packed(event, "The event"), asyncio.Semaphore(_OFFERS_AT_ONCE)

    async def offer(run: str) -> None:
        handle = client.get_workflow_handle(run)
        async with turns:
            try:
                if await handle.query("wants", payload):
                    await handle.signal("event", payload)
            except WorkflowQueryFailedError as error:
                logging.getLogger("swfc").warning("Run %r cannot be offered an event: %s", run, error)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise

    running = client.list_workflows(
        f"{on_queue(task_queue)} AND ExecutionStatus = 'Running' "
        f"AND TemporalChangeVersion IN ({', '.join(listeners)})"
    )
    await asyncio.gather(*[offer(run.id) async for run in running if run.id != sender])


def on_queue(task_queue: str) -> str:
    """A condition for Temporal's list of runs."""
    return "TaskQueue = '{}'".format(task_queue.replace("\\", "\\\\").replace("'", "\\'"))
