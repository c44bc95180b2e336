"""Wall-clock bookkeeping."""

import math
import time
from collections import deque

from mrl_ros.frames import SECOND

JITTER = 0.02  # seconds; a timer's tick that comes a hair early still counts
SLOWEST_SIMULATION = 0.05


class Every:
    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self._last = -math.inf

    def due(self) -> bool:
        """True at most once a period."""
        if (now := time.monotonic()) < self._last + self.seconds - JITTER:
            return False
        self._last = now
        return True


class Arrivals:
    """When the last frames came. Silence is timed on the wall clock, as a simulated one stops with its sensors."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, int]] = deque(maxlen=20)
        self.last = -math.inf

    def add(self, stamp_ns: int) -> None:
        self.last = time.monotonic()
        self._recent.append((self.last, stamp_ns))

    def interrupt(self) -> None:
        """A pause says nothing about how fast time runs."""
        self._recent.clear()

    def silence(self, *, simulated: bool, timeout: float = 0.0) -> float:
        """Seconds since the last frame, at the speed at which a slow simulation has been running.

        With a timeout, that alone decides: the silence is none before it, and endless after.
        """
        speed = 1.0
        if simulated and len(self._recent) > 1:
            (first_at, first_ns), (last_at, last_ns) = self._recent[0], self._recent[-1]
            if last_ns > first_ns:
                speed = min(max((last_ns - first_ns) / SECOND / (last_at - first_at), SLOWEST_SIMULATION), 1.0)
        seconds = (time.monotonic() - self.last) * speed
        return (math.inf if seconds > timeout else 0.0) if timeout else seconds
