"""Calls the user's own Python functions."""

import asyncio
import contextvars
import inspect
import json
import logging
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

from ..errors import Fault, Json
from .context import CallContext


async def perform(args: dict[str, Json], context: CallContext, key: str) -> Json:
    if "unavailable" in args:
        raise Fault("configuration", args["unavailable"])
    name = args["name"]
    function = context.functions[name]
    # Values are shared inside a run, so the function gets a copy, and the run a copy of its result.
    arguments = json.loads(json.dumps(args["arguments"]))
    call = partial(function, **arguments) if isinstance(arguments, dict) else partial(function, arguments)
    try:
        result = call() if inspect.iscoroutinefunction(function) else await _in_a_thread(call)
        if inspect.isawaitable(result):
            result = await result
    except (Exception, SystemExit) as error:
        _log_origin(name, error)
        fault = _fault(error)
        if args.get("name_exception") and "type" in fault.problem:
            fault.problem["exception"] = type(error).__name__
        raise fault from error
    try:
        return json.loads(json.dumps(result, allow_nan=False))
    except (TypeError, ValueError, RecursionError) as error:
        raise Fault("runtime", f"The result of {name!r} is not JSON: {error}") from error


def _log_origin(name: str, error: BaseException) -> None:
    """The last line in the function's own file. The message is left out, since it may hold a secret."""
    logger = logging.getLogger("swfc.functions")
    if logger.isEnabledFor(logging.DEBUG):
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
        if frames:
            own = [frame for frame in frames if frame.filename == frames[0].filename][-1]
            place = f"{own.filename}:{own.lineno}, in {own.name}"
            extra = {"error": error, "place": place}
            logger.debug("%r raised %s at %s", name, type(error).__name__, place, extra=extra)


def _fault(error: BaseException) -> Fault:
    # By name, because the function may have imported the class from another copy of the runtime.
    if any(kind.__name__ == "WorkflowError" for kind in type(error).__mro__) and hasattr(error, "to_json"):
        return Fault.of(error.to_json())
    return Fault("runtime", str(error), title=type(error).__name__)


async def _in_a_thread(call: Callable[[], Any]) -> Any:
    """A thread cannot be stopped. Unlike a pool's, this one neither queues behind others that have timed
    out nor keeps the process alive."""
    outcome: Future[tuple[Any, BaseException | None]] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result((call(), None))
            except BaseException as error:
                outcome.set_result((None, error))

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    result, error = await asyncio.wrap_future(outcome)
    if isinstance(error, StopIteration):
        raise RuntimeError("The function raised StopIteration") from error
    if error is not None:
        raise error
    return result
