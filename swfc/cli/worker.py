"""`swfc worker`."""

import asyncio
import json
import logging
import signal
import sys
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from typing import Any
from zipfile import BadZipFile, ZipFile

import click

from swfc_runtime.loading import modules_of

from ..compiler import Options
from . import calling
from .on_temporal import reaching
from .sources import check_all, dialect, ignore, optimisation, show_and_stop_on_errors


@click.command()
@click.argument("sources", metavar="SRC...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--temporal", metavar="HOST:PORT", required=True, help="The Temporal server.")
@click.option(
    "--task-queue", metavar="NAME", default="swfc", show_default=True, help="Where runs are started."
)
@click.option("--activity-queue", metavar="NAME", help="Send functions that are not bound to this queue.")
@calling.options
@click.option(
    "--heartbeat-timeout",
    metavar="SECONDS",
    type=click.FloatRange(1, 86400),
    default=20,
    show_default=True,
    help="How long after a worker dies its calls are made again.",
)
@dialect
@ignore
@optimisation
def worker(**options: Any) -> None:
    """Serve workflows on Temporal, until interrupted.

    SRC is a workflow file, or a package from `swfc build`: its wheel, its folder or its installed name. Any
    Temporal client can then start a workflow by its name. Emitted events are printed, one a line.

    \b
    Example:
      swfc worker checkout.yaml --bind functions.py --temporal localhost:7233
    """
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    asyncio.run(_serve(_modules(options), calling.keywords(options), options))


def _modules(options: dict[str, Any]) -> list[ModuleType]:
    sources: tuple[Path, ...] = options["sources"]
    files = [path for path in sources if path.is_file() and path.suffix != ".whl"]
    compiling = Options(options["level"] > 0, options["dialect"], (*options["ignore"], "unbound-function"))
    good, diagnostics = check_all(files, compiling)
    show_and_stop_on_errors(diagnostics)
    modules = []
    for number, path in enumerate(sources):
        if path not in files:
            modules += _package(path, f"swfc_served_{number}")
        elif path in good:
            modules += [program.imported() for program in good[path].programs]
    return modules


def _package(source: Path, alias: str) -> list[ModuleType]:
    """Imported under a name of its own, since two builds of one package may be served side by side."""
    folder = _folder(source)
    found = [each for each in (folder, *sorted(folder.iterdir())) if (each / "_runtime").is_dir()]
    spec = spec_from_file_location(alias, found[0] / "__init__.py") if len(found) == 1 else None
    if spec is None or spec.loader is None:
        problem = f"{source} is not a package from `swfc build`. Name one, or the workflow files"
        raise click.BadParameter(problem, param_hint="SRC")
    sys.modules[alias] = package = module_from_spec(spec)
    try:
        spec.loader.exec_module(package)
        return modules_of(package)
    except Exception as error:
        raise click.BadParameter(f"cannot import {source}: {error}", param_hint="SRC") from error


def _folder(source: Path) -> Path:
    if source.is_dir():
        return source
    if source.is_file():
        folder = click.get_current_context().with_resource(TemporaryDirectory(prefix="swfc-"))
        try:
            with ZipFile(source) as wheel:
                wheel.extractall(folder)
        except BadZipFile as error:
            raise click.BadParameter(f"{source} is not a wheel: {error}", param_hint="SRC") from error
        return Path(folder)
    name = str(source).replace("-", "_")
    installed = find_spec(name) if name.isidentifier() else None
    if installed is None or installed.origin is None:
        raise click.BadParameter(f"there is no file, folder or installed package {source}", param_hint="SRC")
    return Path(installed.origin).parent


async def _serve(modules: list[ModuleType], for_calls: dict[str, Any], options: dict[str, Any]) -> None:
    async with reaching(options["temporal"]) as client:
        from swfc_runtime.hosts import temporal

        service = temporal.Service(
            modules,
            **for_calls,
            activity_queue=options["activity_queue"],
            heartbeat_timeout=options["heartbeat_timeout"],
            on_emit=lambda event: click.echo(json.dumps(event)),
        )
        for code in service.codes:
            if (refusal := service.refusal(code.main.to_json())) is not None:
                raise click.UsageError(f"{code.main.file}: {refusal['detail']}")
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with temporal.worker(client, service, task_queue=options["task_queue"]):
            for code in service.codes:
                main = code.main
                note = "" if service.named(main.name)[0] is code else ", not the default for that name"
                click.echo(f"Serving {main.name} {main.version} ({code.id}){note}", err=True)
            click.echo(f"Ready on task queue {options['task_queue']!r} of {client.namespace!r}", err=True)
            await stop.wait()
