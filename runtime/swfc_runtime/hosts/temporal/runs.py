"""Starts runs and reads how they end, through a Temporal client."""

from collections.abc import Sequence
from typing import Any

from temporalio.client import Client, WorkflowExecution, WorkflowFailureError, WorkflowHandle
from temporalio.common import SearchAttributeKey, WorkflowIDReusePolicy
from temporalio.exceptions import CancelledError, TerminatedError, WorkflowAlreadyStartedError

from ...errors import STANDARD_TYPES, Json, WorkflowError
from .payloads import packed, problem_of
from .service import CODE_PREFIX

_MARKS = SearchAttributeKey.for_keyword_list("TemporalChangeVersion")


async def start(
    client: Client, name: str, input: Json, context: Json, events: Sequence[Json], id: str, task_queue: str
) -> bool:
    """Whether the run is new. If the id is taken, nothing happens."""
    options = ({} if context is None else {"context": context}) | ({"events": events} if events else {})
    if options:
        packed([input, options], "The input, with its context and events,")
    arguments = [packed(input, "The input"), *([packed(options, "The options")] if options else [])]
    try:
        await client.start_workflow(
            name,
            args=arguments,
            id=id,
            task_queue=task_queue,
            id_reuse_policy=WorkflowIDReusePolicy.REJECT_DUPLICATE,
        )
    except WorkflowAlreadyStartedError:
        return False
    return True


async def result(handle: WorkflowHandle[Any, Any]) -> Json:
    """Wait for the output. A run that ends otherwise raises `WorkflowError`."""
    try:
        return await handle.result()
    except WorkflowFailureError as error:
        problem = problem_of(error)
        if isinstance(error.cause, CancelledError | TerminatedError):
            verb = "cancelled" if isinstance(error.cause, CancelledError) else "terminated"
            problem |= {"title": verb.capitalize(), "detail": f"The run was {verb}"}
    if "kind" in problem:
        problem["type"] = STANDARD_TYPES + problem.pop("kind")
    raise WorkflowError(**problem)


def code_of(run: WorkflowExecution) -> str | None:
    """The id of the code that started the run, once a worker has taken it."""
    marks = run.typed_search_attributes.get(_MARKS) or ()
    return next((mark for mark in marks if mark.startswith(CODE_PREFIX[:4])), None)
