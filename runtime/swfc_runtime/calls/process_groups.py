"""Starting a process in a group of its own, and ending all of that group."""

import asyncio
import os
import signal
import subprocess
import threading
from asyncio.subprocess import DEVNULL, PIPE, Process, SubprocessStreamProtocol
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import IO

from .. import jq
from ..errors import Fault, Json
from .arguments import mapping, wrong
from .context import CallContext

GRACE = 2.0
"""Seconds between SIGTERM and SIGKILL."""

Stream = int | IO[bytes] | None


def argv_of(arguments: Json) -> list[str]:
    """A list as it is. A map gives `key=value`, or the key alone for null."""
    if isinstance(arguments, dict):
        return [key if value is None else f"{key}={jq.tostring(value)}" for key, value in arguments.items()]
    if arguments is not None and not isinstance(arguments, list):
        raise wrong("arguments", "an array or an object", arguments)
    return [jq.tostring(value) for value in arguments or ()]


def environment_of(given: Json) -> dict[str, str]:
    variables = mapping(given, "environment")
    for name in variables:
        if not name or "=" in name:
            raise Fault("expression", "A name in `environment` cannot be empty or contain `=`")
    return {name: jq.tostring(value) for name, value in variables.items() if value is not None}


def check_allowed(context: CallContext) -> None:
    if not context.resources.settings.allow_run:
        raise Fault("configuration", "The workflow starts processes: allow that with --allow-run")


@contextmanager
def _explained(program: str) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        raise Fault("configuration", f"`{program}` cannot be started: {error.strerror}") from None
    except OSError as error:
        raise Fault("runtime", f"`{program}` cannot be started: {error.strerror}") from None
    except ValueError:
        detail = "Arguments and environment variables cannot hold a NUL or an unpaired surrogate"
        raise Fault("expression", detail) from None


class _Pipes(SubprocessStreamProtocol):
    """Tells when the process has exited and none of its children holds its output any more."""

    def __init__(self, limit: int) -> None:
        super().__init__(limit, asyncio.get_running_loop())
        self.released = asyncio.Event()
        self.discarding = False
        self._outputs: set[int] = set()
        self._has_exited = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._outputs = {fd for fd, stream in ((1, self.stdout), (2, self.stderr)) if stream is not None}

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if not self.discarding:
            super().pipe_data_received(fd, data)

    # `connection_lost` would not do, since asyncio also calls it when only the input has closed.
    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        super().pipe_connection_lost(fd, exc)
        self._outputs.discard(fd)
        self._release_if_done()

    def process_exited(self) -> None:
        super().process_exited()
        self._has_exited = True
        self._release_if_done()

    def _release_if_done(self) -> None:
        if self._has_exited and not self._outputs:
            self.released.set()


@asynccontextmanager
async def started(
    argv: Sequence[str],
    environment: Mapping[str, str],
    context: CallContext,
    *,
    stdin: Stream = PIPE,
    stderr: Stream = PIPE,
    spare: bool = False,
) -> AsyncIterator[Process]:
    """Leaving the block ends the group. With `spare`, only an error or a cancel does."""
    check_allowed(context)
    loop, pipes = asyncio.get_running_loop(), _Pipes(context.resources.settings.reply_limit)
    env = {**os.environ, **environment}
    starting = loop.create_task(
        loop.subprocess_exec(
            lambda: pipes, *argv, stdin=stdin, stderr=stderr, env=env, start_new_session=True
        )
    )
    spared = False
    try:
        with _explained(argv[0]):
            # Cancelled half way, asyncio would kill the process but not the children that it has by then.
            transport, _ = await asyncio.shield(starting)
        yield Process(transport, pipes, loop)
        spared = spare
    finally:
        if not starting.done():
            await asyncio.wait([starting])
        if not spared and starting.exception() is None:
            await _end(*starting.result())


async def _end(transport: asyncio.SubprocessTransport, pipes: _Pipes) -> None:
    pipes.discarding = True
    for pipe in map(transport.get_pipe_transport, (1, 2)):
        if isinstance(pipe, asyncio.ReadTransport):
            pipe.resume_reading()
    try:
        for number in (signal.SIGTERM, signal.SIGKILL):
            _signal(transport.get_pid(), number)
            with suppress(TimeoutError):
                async with asyncio.timeout(GRACE):
                    await pipes.released.wait()
    except asyncio.CancelledError:
        _signal(transport.get_pid(), signal.SIGKILL)
        raise
    finally:
        transport.close()


def _signal(group: int, number: int) -> None:
    # macOS refuses a signal to a group that holds only zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, number)


def detach(argv: Sequence[str], environment: Mapping[str, str], stdin: Stream = DEVNULL) -> None:
    """Start a process that outlives the run, and this program too."""
    env = {**os.environ, **environment}
    with _explained(argv[0]):
        process = subprocess.Popen(
            argv, stdin=stdin, stdout=DEVNULL, stderr=DEVNULL, env=env, start_new_session=True
        )
    threading.Thread(target=process.wait, name="swfc reaper", daemon=True).start()
