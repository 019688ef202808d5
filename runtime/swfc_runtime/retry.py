"""Decides whether, and after how long, failed work is tried again."""

from typing import TYPE_CHECKING

from .times import LONGEST

if TYPE_CHECKING:
    from .flow import Flow


class Retry:
    def __init__(
        self,
        flow: "Flow",
        *,
        delay: float = 0,
        backoff: str = "constant",
        jitter: list[float] | None = None,
        retries: int | None = None,
        within: float | None = None,
    ) -> None:
        self._flow = flow
        self._delay = delay
        self._backoff = backoff
        self._jitter = jitter
        self._allowed = retries
        self._deadline = None if within is None else flow.now() + within
        self._retries = 0

    async def again(self) -> bool:
        """Wait until the next try is due, or say at once that the policy allows no more."""
        if self._allowed is not None and self._retries >= self._allowed:
            return False
        self._retries += 1
        delay = self._next_delay()
        if self._deadline is not None and self._flow.now() + delay > self._deadline:
            return False
        await self._flow.sleep(delay)
        return True

    def _next_delay(self) -> float:
        delay = self._delay
        if self._backoff == "linear":
            delay *= self._retries
        elif self._backoff == "exponential":
            delay *= 2 ** min(self._retries - 1, 100)
        if self._jitter is not None:
            least, most = self._jitter
            delay += least + (most - least) * self._flow.ask("random")
        return min(delay, LONGEST)
