"""A rate limit on failed sign-ins."""

import time
from collections import deque
from collections.abc import Callable

WINDOW_SECONDS = 300
MAX_FAILURES_PER_NAME = 5
MAX_FAILURES_PER_ADDRESS = 25


class Throttle:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._failures: deque[tuple[float, str, str]] = deque()

    def is_allowed(self, name: str, address: str) -> bool:
        while self._failures and self._failures[0][0] <= self._clock() - WINDOW_SECONDS:
            self._failures.popleft()
        return (
            sum(failed_name == name for _, failed_name, _ in self._failures) < MAX_FAILURES_PER_NAME
            and sum(source == address for _, _, source in self._failures) < MAX_FAILURES_PER_ADDRESS
        )

    def record_failure(self, name: str, address: str) -> None:
        self._failures.append((self._clock(), name, address))
