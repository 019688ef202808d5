"""The options of every command that performs calls, and `--bus`."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from swfc_runtime.calls.context import CALL_TIMEOUT, CallSettings

from . import inputs
from .sources import FILE

Command = TypeVar("Command", bound=Callable[..., Any])


def _address(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    found = re.fullmatch(r"(?:https?://)?(?:[\w.-]+|\[[0-9a-fA-F:.]+\]):([0-9]{1,5})", given or "", re.ASCII)
    if given is not None and not (found and 0 < int(found[1]) < 2**16):
        raise click.BadParameter("write a host and a port, such as localhost:12012")
    return given


def _seconds(context: click.Context, option: click.Parameter, given: float) -> float:
    if not 0 < given <= 86400 * 365:
        raise click.BadParameter("write a number of seconds, above 0 and up to a year")
    return given


def _bus(context: click.Context, option: click.Parameter, given: str | None) -> str | None:
    if given is not None:
        from swfc_runtime.buses.link import Link

        try:
            Link(given)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None
    return given


def one_file(name: str, **attributes: Any) -> Callable[[Command], Command]:
    """An option that names a file. Of several, click would keep the last and drop the rest in silence."""

    def only(context: click.Context, option: click.Parameter, given: tuple[Path, ...]) -> Path | None:
        if len(given) > 1:
            raise click.BadParameter("it takes one file: gather them in one")
        return given[0] if given else None

    return click.option(name, type=FILE, multiple=True, callback=only, **attributes)


_OPTIONS: tuple[Callable[[Any], Any], ...] = (
    one_file("--bind", metavar="FILE.py", help="Your own functions, found by name."),
    one_file("--secrets", help="A JSON or YAML mapping of secrets."),
    click.option("--allow-run", is_flag=True, help="Let workflows start processes."),
    click.option(
        "--base-url",
        metavar="[FUNCTION=]URL",
        multiple=True,
        help="Where that 0.8 function goes, or all that have no address. May be repeated.",
    ),
    click.option(
        "--catalog", metavar="HOST:PORT", callback=_address, help="The EventMesh Catalog that knows channels."
    ),
    click.option(
        "--call-timeout",
        metavar="SECONDS",
        type=float,
        default=CALL_TIMEOUT,
        callback=_seconds,
        help=f"How long a call may take; {CALL_TIMEOUT:g} by default.",
    ),
)

bus = click.option(
    "--bus", metavar="URL", callback=_bus, help="Emit and listen on this bus: nats://... or eventmesh://..."
)


def options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def keywords(given: Mapping[str, Any]) -> dict[str, Any]:
    """`functions`, `secrets` and `settings`, from the values of `options`."""
    return {
        "secrets": given["secrets"] and inputs.secrets(given["secrets"]),
        "functions": given["bind"] and inputs.functions(given["bind"]),
        "settings": CallSettings(
            call_timeout=given["call_timeout"],
            allow_run=given["allow_run"],
            base_urls=inputs.base_urls(given["base_url"]),
            catalog=given["catalog"],
        ),
    }
