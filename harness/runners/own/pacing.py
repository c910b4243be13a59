"""Answers concurrent calls in the order that they were recorded, since an agent may act on which comes first."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LEAST_PATIENCE_S = 2.5


class Pacing:
    """Counts a trial's answers: to its calls, and to its user. `settling_s` is the time that the agent gets for one."""

    def __init__(self, settling_s: float) -> None:
        self.answered = self.in_flight = 0
        self._settling_s, self._last, self._over = settling_s, 0.0, False
        self._changed = threading.Condition()

    @contextmanager
    def call(self) -> Iterator[int]:
        """Gives the number of answers before it began."""
        with self._changed:
            self.in_flight += 1
            began = self.answered
        try:
            yield began
        finally:
            with self._changed:
                self.in_flight -= 1
                self._changed.notify_all()

    def count(self, began: int | None = None) -> int | None:
        """Counts one more. Returns how many came before it, if any of those came while it waited."""
        with self._changed:
            before, self.answered, self._last = self.answered, self.answered + 1, time.monotonic()
            self._changed.notify_all()
        return None if began in (None, before) else before

    def hold(self, after: int | None, latency_s: float | None) -> None:
        """Until that many have been answered, but not much longer than the call really took."""
        if after:
            with self._changed:
                patience = _LEAST_PATIENCE_S + (latency_s or 0)
                self._changed.wait_for(lambda: self._over or self.answered >= after, patience)
                while not self._over and (left := self._last + self._settling_s - time.monotonic()) > 0:
                    self._changed.wait(left)

    def had_a_call_within(self, seconds: float) -> bool:
        return bool(self.in_flight) or time.monotonic() < self._last + seconds

    def end(self) -> None:
        with self._changed:
            self._over = True
            self._changed.notify_all()

    def await_calls(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self.in_flight)
