"""Poses that people and programs give, on their way to the filter."""

import time
from dataclasses import dataclass

import numpy as np
from geometry_msgs.msg import PoseWithCovarianceStamped

from mrl_ros.errors import InputError
from mrl_ros.geometry import Array, Transform
from mrl_ros.messages.basics import frame_name, stamp_ns, transform_from

RESEND_GAP = 2.5  # seconds; Nav2's BasicNavigator repeats its pose every second until it gets one back


@dataclass(frozen=True, eq=False)
class GivenPose:
    T_map_base: Transform
    covariance: Array | None = None
    assumed: bool = False  # nobody has looked: it was saved, configured, or left at a default
    T_odom_base: Transform | None = None


class Resends:
    def __init__(self) -> None:
        self._last: tuple[PoseWithCovarianceStamped | None, float] = None, 0.0

    def is_resend(self, message: PoseWithCovarianceStamped) -> bool:
        (last, last_at), self._last = self._last, (message, time.monotonic())
        return bool(message == last and time.monotonic() < last_at + RESEND_GAP)


def assumed_pose(T_map_base: Transform | None) -> GivenPose | None:
    return None if T_map_base is None else GivenPose(T_map_base, assumed=True)


def given_pose(message: PoseWithCovarianceStamped, map_frame: str) -> GivenPose:
    if frame_name(message.header.frame_id) != map_frame:
        raise InputError(f"Its frame is '{message.header.frame_id}'. Give it in '{map_frame}'.")
    T_map_base = transform_from(message.pose.pose)
    covariance = np.reshape(message.pose.covariance, (6, 6))
    if not (np.isfinite(covariance).all() and (covariance.diagonal() >= 0).all()):
        raise InputError("Its covariance is negative or not finite. Give a valid one, or all zeros.")
    # What BasicNavigator sends for a script that never set a pose.
    is_default = not (stamp_ns(message.header.stamp) or covariance.any()) and np.array_equal(T_map_base, np.eye(4))
    return GivenPose(T_map_base, covariance if covariance.any() else None, assumed=is_default)
