"""Gives a frame the robot's velocity and the direction of gravity, from the odometry and the IMU."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mrl_ros.frames import SECOND, Frame, LidarFrame
from mrl_ros.geometry import Array, Transform, difference, inverse, moved
from mrl_ros.messages import findings
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.inertia import Inertia
from mrl_ros.messages.transforms import TransformBuffer, TransformError
from mrl_ros.settings import Settings

WINDOW = 0.1  # seconds over which a velocity is taken, at least
FASTEST = 60.0, 10.0  # metres and radians a second; more is a reset of the odometry


def sweep_of(frame: Frame) -> tuple[float, float]:
    """The seconds after its stamp between which a frame's velocity is taken."""
    if isinstance(frame, LidarFrame) and frame.times is not None:
        start = float(frame.times.min())
        return start, max(float(frame.times.max()), start + WINDOW)
    return -WINDOW / 2, WINDOW / 2


def twist_between(T_parent_start: Transform, T_parent_end: Transform, seconds: float) -> Array:
    step = difference(inverse(T_parent_start) @ T_parent_end, np.eye(4))
    step[:3] = step[:3] @ moved(np.eye(4), step / 2)[:3, :3]  # along the axes that the base had halfway
    return step / seconds


class Motion:
    def __init__(self, buffer: TransformBuffer, note: Callable[[Finding], object]) -> None:
        self._buffer, self._note = buffer, note
        self.inertia = Inertia()

    def added_to(self, frame: Frame, settings: Settings, *, has_odometry: bool) -> Frame:
        """With a gyro and no odometry, the twist's linear part is zero."""
        start, end = sweep_of(frame)
        twist = self._by_odometry(frame.stamp_ns, start, end, settings) if has_odometry else None
        up, rate = self._by_imu(frame.stamp_ns, start, end, settings)
        if rate is not None:
            twist = np.concatenate((np.zeros(3) if twist is None else twist[:3], rate))
        return replace(frame, twist=twist, up=up)

    def _by_odometry(self, stamp: int, start: float, end: float, settings: Settings) -> Array | None:
        """Over that time, or the latest before it that the odometry covers."""
        odom, base = settings.odom_frame_id, settings.base_frame_id
        end_ns = min(stamp + round(end * SECOND), self._buffer.newest_ns(odom) or stamp)
        try:
            T_odom_start = self._buffer.lookup(odom, base, end_ns - round((end - start) * SECOND))
            T_odom_end = self._buffer.lookup(odom, base, end_ns)
        except TransformError:
            return None
        twist = twist_between(T_odom_start, T_odom_end, end - start)
        return twist if (np.linalg.norm(twist.reshape(2, 3), axis=1) < FASTEST).all() else None

    def _by_imu(self, stamp: int, start: float, end: float, settings: Settings) -> tuple[Array | None, Array | None]:
        if (frame_id := self.inertia.frame_id) is None:
            return None, None
        try:
            R_base_imu = self._buffer.lookup(settings.base_frame_id, frame_id, None)[:3, :3]
        except TransformError:
            self._note(findings.unmounted_imu(frame_id, settings))
            return None, None
        up, rate = self.inertia.at(stamp, start, end)
        return None if up is None else R_base_imu @ up, None if rate is None else R_base_imu @ rate
