"""How the robot moved since the last frame: from its odometry, or from the frames where it has none."""

from dataclasses import dataclass

import numpy as np

from mrl_ros.frames import SECOND, Frame
from mrl_ros.geometry import Transform, difference, inverse, moved, separation
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.sensor import View

# Variances, for any drive: an omnidirectional base slips sideways as another does ahead.
SHIFT_PER_METRE, SHIFT_PER_RADIAN = 0.08**2, 0.03**2
TURN_PER_METRE, TURN_PER_RADIAN = 0.04**2, 0.08**2
UNSEEN_SPEED = 0.5  # metres or radians a second that a robot without odometry may have moved unnoticed
NEW_VIEW_METRES, NEW_VIEW_RADIANS = 0.7, 0.9
KEYFRAME_NOVELTY = 0.3

_STILL = np.eye(4)


def odometry_motion(T_before_after: Transform) -> Gaussian:
    metres, radians = separation(_STILL, T_before_after)
    shift = SHIFT_PER_METRE * metres + SHIFT_PER_RADIAN * radians
    turn = TURN_PER_METRE * metres + TURN_PER_RADIAN * radians
    return Gaussian(T_before_after, np.diag([shift + 1e-9] * 3 + [turn + 1e-9] * 3))


def novelty(T_before_after: Transform) -> float:
    """How much of a new view the motion gives, from 0 to 1."""
    metres, radians = separation(_STILL, T_before_after)
    return min(1.0, metres / NEW_VIEW_METRES + radians / NEW_VIEW_RADIANS)


@dataclass(frozen=True, eq=False)
class _Keyframe:
    view: View
    T_path_base: Transform


class Odometer:
    def __init__(self) -> None:
        self.T_path_base: Transform = np.eye(4)  # all motion so far; unlike odometry, it has no gaps
        self._T_odom_base: Transform | None = None
        self._stamp_ns: int | None = None
        self._velocity = np.zeros(6)
        self._keyframes: dict[str, _Keyframe] = {}

    @property
    def T_odom_base(self) -> Transform:
        return self.T_path_base if self._T_odom_base is None else self._T_odom_base

    def advance(self, frame: Frame, view: View, T_odom_base: Transform | None) -> Gaussian:
        seconds = 0.0 if self._stamp_ns is None else (frame.stamp_ns - self._stamp_ns) / SECOND
        if T_odom_base is None:
            motion = self._follow(frame.frame_id, view, seconds)
        elif self._T_odom_base is None:
            motion = odometry_motion(_STILL)
        else:
            motion = odometry_motion(inverse(self._T_odom_base) @ T_odom_base)
        self._stamp_ns, self._T_odom_base = frame.stamp_ns, T_odom_base
        self.T_path_base = self.T_path_base @ motion.T
        return motion

    def _follow(self, frame_id: str, view: View, seconds: float) -> Gaussian:
        """Against a keyframe, so that a parked robot does not drift."""
        guess = moved(_STILL, self._velocity * seconds)
        unseen = np.eye(6) * (UNSEEN_SPEED**2 * abs(seconds) * max(abs(seconds), 0.2) + 1e-9)
        keyframe, seen = self._keyframes.get(frame_id), None
        if keyframe and not view.problem:
            T_key_before = inverse(keyframe.T_path_base) @ self.T_path_base
            seen = view.motion_since(keyframe.view, T_key_before @ guess)
        if seen is None:
            self._velocity = np.zeros(6)
            if not view.problem:
                self._keyframes[frame_id] = _Keyframe(view, self.T_path_base)
            return Gaussian(_STILL, unseen)
        change = difference(inverse(T_key_before) @ seen[0], _STILL)
        step = moved(_STILL, change)  # a true rotation again: rounding errors would feed back and grow
        if seconds > 0.01:
            self._velocity += (change / seconds - self._velocity) / 2
        if novelty(seen[0]) > KEYFRAME_NOVELTY:
            self._keyframes[frame_id] = _Keyframe(view, self.T_path_base @ step)
        return Gaussian(step, unseen @ np.linalg.solve(unseen + seen[1], seen[1]) + odometry_motion(step).covariance)
