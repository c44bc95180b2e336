"""Lets small corrections reach `map → odom` gradually, so that a controller sees no steps."""

import math
from typing import NamedTuple

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, difference, inverse, moved, separation
from mrl_ros.results import Belief, Measured, Status

MOST_LAG_METRES, MOST_LAG_RADIANS = 0.2, 0.05  # behind the best pose
LEAP_METRES, LEAP_RADIANS = 0.5, 0.35  # a larger correction, as after a reset of the odometry, arrives at once
BLIND_VARIANCE = 0.02  # for each metre or radian of a step; three times that of wheels

_STILL = np.eye(4)


class _Shown(NamedTuple):
    stamp_ns: int  # the newest so far
    T_map_base: Transform
    T_odom_base: Transform


class Easing:
    def __init__(self) -> None:
        self._shown: _Shown | None = None

    def eased(self, belief: Belief, seconds: float) -> Transform | None:
        """Takes every belief in turn, and returns the `T_map_base` for tf. `seconds` is a time constant."""
        shown, stamp_ns, T_map_base = self._shown, belief.stamp_ns, belief.T_map_base
        if T_map_base is None or belief.status is not Status.LOCALIZED:
            self._shown = None
            return T_map_base
        if shown and belief.ok and seconds:  # `ok` is false at a jump
            stamp_ns = max(stamp_ns, shown.stamp_ns)
            step = inverse(shown.T_odom_base).dot(belief.T_odom_base)
            lag = difference(shown.T_map_base.dot(step), T_map_base)  # about the robot, not the far origin of `odom`
            metres, radians = math.hypot(*lag[:3].tolist()), math.hypot(*lag[3:].tolist())
            if metres < LEAP_METRES and radians < LEAP_RADIANS and not _is_blind(step, belief.measured):
                kept = math.exp((shown.stamp_ns - stamp_ns) / SECOND / seconds)
                kept /= max(1.0, kept * metres / MOST_LAG_METRES, kept * radians / MOST_LAG_RADIANS)
                T_map_base = moved(T_map_base, kept * lag)
        self._shown = _Shown(stamp_ns, T_map_base, belief.T_odom_base)
        return T_map_base


def _is_blind(step: Transform, measured: Measured | None) -> bool:
    """Where nothing measures the motion, the corrections are the motion, and must not be held back."""
    metres, radians = separation(_STILL, step)
    return bool(measured and measured.motion_covariance[0, 0] > BLIND_VARIANCE * (metres + radians + 0.01))
