"""How a command tells of a run that faulted."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import click

from swfc_runtime import WorkflowError
from swfc_runtime.console import fault_text, printable


class Origins(logging.Handler):
    """Where bound functions raised their exceptions, which an error object does not say."""

    def __init__(self) -> None:
        super().__init__()
        self._latest: dict[str, tuple[str, str]] = {}

    def emit(self, record: logging.LogRecord) -> None:
        error, place = vars(record)["error"], vars(record)["place"]
        self._latest[type(error).__name__] = (str(error), place)

    def report(self, error: WorkflowError) -> None:
        click.echo(fault_text(error), err=True)
        message, place = self._latest.get(str(error.title), (None, None))
        if place is not None and message == (error.detail or ""):
            click.echo(f"  raised at: {printable(place)}", err=True)


@contextmanager
def origins() -> Iterator[Origins]:
    logger, found = logging.getLogger("swfc.functions"), Origins()
    level = logger.level
    logger.setLevel(logging.DEBUG)
    logger.addHandler(found)
    try:
        yield found
    finally:
        logger.removeHandler(found)
        logger.setLevel(level)
