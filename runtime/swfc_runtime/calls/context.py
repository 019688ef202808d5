"""What a call may use while it is performed."""

from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..errors import Fault, Json

T = TypeVar("T")

CALL_TIMEOUT = 60.0
REPLY_LIMIT = 32 * 1024 * 1024


@dataclass(frozen=True, kw_only=True)
class CallSettings:
    """How a host makes calls."""

    call_timeout: float = CALL_TIMEOUT
    reply_limit: int = REPLY_LIMIT
    allow_run: bool = False
    """Whether workflows may start processes."""
    base_urls: Mapping[str, str] = field(default_factory=dict)
    """Where functions without an absolute address go, by name. The name "" stands for all."""
    catalog: str | None = None
    """`HOST:PORT` of the EventMesh Catalog that knows the channels of operations."""


@dataclass
class Resources:
    """What the runs of one host share: settings, and connections that open on first use."""

    settings: CallSettings = field(default_factory=CallSettings)
    _opened: dict[str, Any] = field(default_factory=dict)
    _closers: AsyncExitStack = field(default_factory=AsyncExitStack)

    def shared(self, name: str, make: Callable[[], T], close: Callable[[T], Any]) -> T:
        """The one resource of that name. The coroutine `close(resource)` is awaited when the host closes."""
        if name not in self._opened:
            self._opened[name] = make()
            self._closers.push_async_callback(close, self._opened[name])
        resource: T = self._opened[name]
        return resource

    async def aclose(self) -> None:
        self._opened.clear()
        await self._closers.aclose()


@dataclass
class CallContext:
    """One run's view of its host. Nothing in it is ever part of an effect."""

    resources: Resources
    functions: Mapping[str, Callable[..., Any]]
    secrets: Mapping[str, Json]
    run_id: str = ""
    """Idempotency keys derive from it."""
    durable: bool = False
    """Whether a call may be made again after a crash, so that services are to be told its key."""
    cache: dict[str, Any] = field(default_factory=dict)
    """Lasts for the run: fetched documents and tokens."""


_current_key: ContextVar[str] = ContextVar("swfc idempotency key")


def idempotency_key() -> str:
    """In a bound function: a key that repeats only if this call is made again after a crash."""
    # By name, because the host may belong to another copy of the runtime.
    for variable, key in copy_context().items():
        if variable.name == _current_key.name:
            return str(key)
    raise RuntimeError("Only a function that a workflow calls has an idempotency key")


def set_idempotency_key(key: str) -> None:
    """Each call is a task of its own, so this lasts as long as the call."""
    _current_key.set(key)


def secret(secrets: Mapping[str, Json], name: str) -> Json:
    if name not in secrets:
        raise Fault("authorization", f"The secret {name!r} was not supplied")
    return secrets[name]
