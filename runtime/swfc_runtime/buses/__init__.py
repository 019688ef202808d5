"""Where events travel. A bus is one file, with a function `bus(address)`; `link.py` picks it by URL."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from ..errors import Json

Deliver = Callable[[Json], Awaitable[None]]
"""Returns once the event is stored. If it raises, the event is not acknowledged and comes again."""


class Bus(Protocol):
    """Carries CloudEvents at least once, also back to their sender. Its failures are `Fault`s."""

    @property
    def hears(self) -> bool:
        """False if its address is only for publishing."""

    async def subscribe(self, deliver: Deliver, name: str | None) -> None:
        """A subscriber with a name goes on from where the last of that name stopped."""

    async def publish(self, event: Json) -> None:
        """Returns once the bus has the event."""

    async def aclose(self) -> None: ...
