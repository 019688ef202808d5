"""What a call may use while it is performed."""

from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ..errors import Fault, Json

T = TypeVar("T")

CALL_TIMEOUT = 60.0
REPLY_LIMIT = 32 * 1024 * 1024


@dataclass
class Resources:
    """What the runs of one host share: limits, and connections that open on first use."""

    call_timeout: float = CALL_TIMEOUT
    reply_limit: int = REPLY_LIMIT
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
    cache: dict[str, Any] = field(default_factory=dict)
    """Lasts for the run: fetched documents and tokens."""


def secret(secrets: Mapping[str, Json], name: str) -> Json:
    if name not in secrets:
        raise Fault("authorization", f"The secret {name!r} was not supplied")
    return secrets[name]
