"""A trajectory, read between its poses."""

from bisect import bisect_left
from collections.abc import Iterable

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Array, Transform, difference, inverse, moved, separation
from mrl_ros.messages.trajectory import Stamped

SAME_MOMENT = SECOND // 200  # files round their stamps
MAX_GAP = 0.5  # seconds; between poses that are further apart, the robot may have done anything
STILL_METRES, STILL_RADIANS = 0.1, 0.02


class Poses:
    def __init__(self, stamped: Iterable[Stamped]) -> None:
        self._by_stamp = dict(stamped)
        self.stamps = sorted(self._by_stamp)

    def at(self, stamp_ns: int) -> Transform | None:
        index = bisect_left(self.stamps, stamp_ns)
        around = self.stamps[max(index - 1, 0) : index + 1]
        if len(around) == 2:
            before, after = (self._by_stamp[stamp] for stamp in around)
            metres, radians = separation(before, after)
            if around[1] - around[0] <= MAX_GAP * SECOND or (metres < STILL_METRES and radians < STILL_RADIANS):
                return moved(before, difference(after, before) * (stamp_ns - around[0]) / (around[1] - around[0]))
        return next((self._by_stamp[stamp] for stamp in around if abs(stamp - stamp_ns) <= SAME_MOMENT), None)

    def twist(self, stamp_ns: int) -> Array | None:
        """Over the next twentieth of a second, which is half of a usual sweep."""
        now, later = self.at(stamp_ns), self.at(stamp_ns + SECOND // 20)
        return None if now is None or later is None else 20 * difference(inverse(now) @ later, np.eye(4))
