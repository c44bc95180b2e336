"""The recent poses of one frame in its parent."""

import math
from bisect import bisect_left

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, from_row
from mrl_ros.messages.basics import PoseRow

KEEP_NS = 30 * SECOND
MAX_SAMPLES = 10_000
JUMP_NS = SECOND  # a stamp this far behind the newest is a restarted clock; less is a late message


class History:
    def __init__(self, parent: str, child: str, stamp_ns: int, row: PoseRow, *, static: bool = False) -> None:
        self.parent, self.child, self.static = parent, child, static
        self.stamps, self._rows = [stamp_ns], [row]
        self.constant: Transform | None = from_row(row)  # None once the pose has changed

    def add(self, stamp_ns: int, row: PoseRow) -> None:
        stamps, rows = self.stamps, self._rows
        if self.constant is not None and row != rows[-1]:
            self.constant = None
        if stamp_ns < stamps[-1] - JUMP_NS:
            stamps.clear()
            rows.clear()
        index = bisect_left(stamps, stamp_ns)
        end = index + (index < len(stamps) and stamps[index] == stamp_ns)
        stamps[index:end], rows[index:end] = [stamp_ns], [row]
        if len(stamps) > MAX_SAMPLES or (len(stamps) > 2 and stamps[1] < stamp_ns - KEEP_NS):
            del stamps[0], rows[0]

    def keep_newest(self) -> None:
        """The link stays known, but covers no earlier time."""
        del self.stamps[:-1], self._rows[:-1]

    def at(self, stamp_ns: int) -> Transform:
        """The pose at a stamp from the first to the last of `stamps`."""
        index = bisect_left(self.stamps, stamp_ns)
        if self.stamps[index] == stamp_ns:
            return from_row(self._rows[index])
        before, after = self.stamps[index - 1 : index + 1]
        return from_row(between(self._rows[index - 1], self._rows[index], (stamp_ns - before) / (after - before)))


def between(a: PoseRow, b: PoseRow, share: float) -> PoseRow:
    """Along the straight line and the shorter arc."""
    cos = a[3] * b[3] + a[4] * b[4] + a[5] * b[5] + a[6] * b[6]
    angle = math.acos(min(abs(cos), 1.0))
    of_a, of_b = (math.sin((1 - share) * angle), math.sin(share * angle)) if angle > 1e-6 else (1 - share, share)
    of_b = math.copysign(of_b, cos)  # from_row scales the quaternion back to unit length
    return (*(a[i] + share * (b[i] - a[i]) for i in (0, 1, 2)), *(of_a * a[i] + of_b * b[i] for i in (3, 4, 5, 6)))
