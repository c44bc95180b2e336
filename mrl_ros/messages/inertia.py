"""Which way is up, and how fast the robot turns, from the recent messages of one IMU."""

import math
from bisect import bisect_left, bisect_right

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Array
from mrl_ros.messages.basics import Message, frame_name, stamp_ns
from mrl_ros.messages.history import JUMP_NS

MAX_SAMPLES = 20_000  # a frame of a bag may wait many seconds for its transforms
NEAR = 0.15  # seconds from a frame to the nearest sample, beyond which the IMU says nothing about it
AVERAGING = 1.0  # seconds over which the robot's own accelerations mostly cancel
AGREEMENT = math.cos(math.radians(20))
MAX_TURN_RATE = 20.0  # radians a second
ABSENT = (math.nan,) * 3


class Inertia:
    """All vectors are along the IMU's axes. Accelerations may be in any unit: Livox gives them in g."""

    def __init__(self) -> None:
        self.frame_id: str | None = None
        self._stamps: list[int] = []
        self._rows: list[tuple[float, ...]] = []  # turn rate, acceleration, up by orientation

    def add(self, imu: Message) -> None:
        stamp, stamps = stamp_ns(imu.header.stamp), self._stamps
        if stamps and stamps[-1] - JUMP_NS < stamp <= stamps[-1]:
            return
        if stamps and stamp < stamps[-1]:
            del stamps[:], self._rows[:]
        if len(stamps) > MAX_SAMPLES:
            del stamps[: MAX_SAMPLES // 4], self._rows[: MAX_SAMPLES // 4]
        self.frame_id = frame_name(imu.header.frame_id)
        stamps.append(stamp)
        self._rows.append(
            _vector(imu.angular_velocity, imu.angular_velocity_covariance)
            + _vector(imu.linear_acceleration, imu.linear_acceleration_covariance)
            + _up_by_orientation(imu)
        )

    def at(self, stamp: int, start: float, end: float) -> tuple[Array | None, Array | None]:
        """Up at the stamp, and the mean turn rate from `start` to `end` seconds after it. None for what is unknown."""
        first = bisect_left(self._stamps, stamp - round(AVERAGING * SECOND))
        last = bisect_right(self._stamps, stamp + round(max(end, NEAR) * SECOND))
        times = (np.array(self._stamps[first:last], np.int64) - stamp) / SECOND
        if len(times) == 0 or abs(times[nearest := int(np.abs(times).argmin())]) > NEAR:
            return None, None
        rows = np.array(self._rows[first:last], float)
        during = (times >= start) & (times <= end)
        rate = rows[during, :3].mean(axis=0) if during.any() else rows[nearest, :3]

        # Each acceleration is turned to the axes that the IMU had at the stamp.
        angles = np.cumsum(np.nan_to_num(rows[:, :3]) * np.diff(times, prepend=times[0])[:, None], axis=0)
        felt = _unit(_turned(rows[:, 3:6], angles - angles[nearest]).mean(axis=0))
        # An orientation is better while the robot accelerates, unless it follows another convention than ROS's.
        stated = _unit(rows[nearest, 6:])
        up = stated if stated is not None and (felt is None or stated @ felt > AGREEMENT) else felt
        return up, rate if rows[:, :3].any() and np.linalg.norm(rate) < MAX_TURN_RATE else None


def _vector(vector: Message, covariance: Array) -> tuple[float, ...]:
    return ABSENT if covariance[0] == -1 else (vector.x, vector.y, vector.z)


def _up_by_orientation(imu: Message) -> tuple[float, ...]:
    q = imu.orientation
    if imu.orientation_covariance[0] == -1 or q.x == q.y == 0:  # left unset, or a heading alone
        return ABSENT
    return 2 * (q.x * q.z - q.w * q.y), 2 * (q.y * q.z + q.w * q.x), q.w * q.w + q.z * q.z - q.x * q.x - q.y * q.y


def _unit(vector: Array) -> Array | None:
    return vector / length if 1e-3 < (length := float(np.linalg.norm(vector))) < math.inf else None


def _turned(vectors: Array, rotation_vectors: Array) -> Array:
    angles = np.linalg.norm(rotation_vectors, axis=1, keepdims=True)
    across = np.cross(rotation_vectors, vectors)
    twice_across = np.cross(rotation_vectors, across)
    return np.asarray(vectors + np.sinc(angles / np.pi) * across + np.sinc(angles / math.tau) ** 2 / 2 * twice_across)
