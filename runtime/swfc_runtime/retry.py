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
        multiplier: float = 1,
        increment: float = 0,
        spread: float = 0,
        longest: float = LONGEST,
    ) -> None:
        """`jitter` is the least and most that is added to a delay; `spread` a share of it, either way."""
        self._flow = flow
        self._delay = delay
        self._backoff = backoff
        self._jitter = jitter
        self._allowed = retries
        self._deadline = None if within is None else flow.now() + within
        self._multiplier = multiplier
        self._increment = increment
        self._spread = spread
        self._longest = longest
        self._retries = 0

    async def again(self) -> bool:
        """Wait until the next try is due, or say at once that the policy allows no more."""
        if self._allowed is not None and self._retries >= self._allowed:
            return False
        self._retries += 1
        delay = self._next_delay()
        if self._deadline is not None and self._flow.now() + delay > self._deadline:
            return False
        await self._flow.perform("sleep", {"seconds": delay, "retry": self._retries})
        return True

    def _next_delay(self) -> float:
        delay = self._delay
        self._delay = min(delay * self._multiplier + self._increment, LONGEST)
        if self._backoff == "linear":
            delay *= self._retries
        elif self._backoff == "exponential":
            delay *= 2 ** min(self._retries - 1, 100)
        if self._jitter is not None:
            least, most = self._jitter
            delay += least + (most - least) * self._flow.ask("random")
        if self._spread:
            delay += delay * self._spread * (2 * self._flow.ask("random") - 1)
        return max(0, min(delay, self._longest))
