"""Finds runs and reads how they end, through a Temporal client."""

from typing import Any

from temporalio.client import WorkflowExecution, WorkflowFailureError, WorkflowHandle
from temporalio.common import SearchAttributeKey
from temporalio.exceptions import CancelledError, TerminatedError

from ...errors import STANDARD_TYPES, Json, WorkflowError
from ...stores.errors import RunCancelled
from .payloads import problem_of

MARKS = "TemporalChangeVersion"
"""The search attribute in which the SDK lists a run's marks, among them the id of its code."""


async def result(handle: WorkflowHandle[Any, Any]) -> Json:
    try:
        return await handle.result()
    except WorkflowFailureError as error:
        if isinstance(error.cause, CancelledError | TerminatedError):
            raise RunCancelled(f"The run {handle.id!r} was cancelled") from None
        problem = problem_of(error)
    if "kind" in problem:
        problem["type"] = STANDARD_TYPES + problem.pop("kind")
    raise WorkflowError(**problem)


def code_of(run: WorkflowExecution) -> str | None:
    """The id of the code that started the run, once a worker has taken it."""
    marks = run.typed_search_attributes.get(SearchAttributeKey.for_keyword_list(MARKS)) or ()
    return next((mark for mark in marks if mark.startswith("swfc")), None)


def condition(attribute: str, *values: str) -> str:
    """For Temporal's list of runs: the attribute has one of the values."""
    escaped = (value.replace("\\", "\\\\").replace("'", "\\'") for value in values)
    return "{} IN ('{}')".format(attribute, "', '".join(escaped))
