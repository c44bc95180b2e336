"""The stage behind the filter: it fuses odometry, every sensor's fixes and GNSS.

The filter says whether the robot is localized, and at which place. The graph only refines that pose. It is solved for
a few frames together, which costs far less, and in between the filter's pose is moved by the last correction.
"""

import logging
import math
import textwrap
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, inverse, separation
from mrl_ros.graph.settings import GraphSettings
from mrl_ros.graph.window import Window
from mrl_ros.results import Belief, Hypothesis, Measured, Status

SOLVE_FRAMES = 10
SOLVE_SECONDS = 0.5  # or this soon, if a late frame or GNSS waits, which the graph weighs better than the filter
LEASH_SIGMAS, LEASH_METRES, LEASH_RADIANS = 3.0, 0.05, 0.02  # how far from the filter's pose the graph's may be
FLAT = 1e-7  # the variance of height in a match that takes the floor for a plane

_LOG = logging.getLogger(__name__)


class Backend:
    """`settings` may be replaced at any time."""

    def __init__(self, settings: GraphSettings, warn: Callable[[str], object] = _LOG.warning) -> None:
        self.settings = settings
        self.failures = 0
        self._warn = warn
        self._window: Window | None = None
        self._made_for = ("", "")  # the map and the kernel
        self._waiting: list[tuple[Belief, Measured]] = []
        self._solved_ns = self._newest_ns = 0
        self._urgent = False
        self._informed = False  # by something that the filter weighs badly. Else a correction is one frame's noise
        self._correction: Transform = np.eye(4)  # from the filter's pose to the graph's, in the map's frame

    def process(self, belief: Belief) -> Belief:
        """Takes every belief of the filter in turn, and returns it with the best hypothesis refined."""
        if belief.status is not Status.LOCALIZED:
            self._window = None
            return belief
        best, *rivals = belief.hypotheses
        try:
            T_map_base = self._fused(belief, best)
        except Exception as error:  # GTSAM throws RuntimeError, IndexError and others. None may stop tracking
            self._window, self.failures = None, self.failures + 1
            if self.failures.bit_count() == 1:  # ever more rarely
                cause = textwrap.shorten(f"{type(error).__name__}: {error}", 200)
                self._warn(f"The pose graph starts again from the filter's pose (failure {self.failures}). {cause}")
            return belief
        return replace(belief, hypotheses=(Hypothesis(T_map_base, best.covariance, best.probability), *rivals))

    def _fused(self, belief: Belief, best: Hypothesis) -> Transform:
        window, measured, made_for = self._window, belief.measured, (belief.map_id, self.settings.robust_kernel)
        match = measured and measured.match
        flat = bool((match or best).covariance[2, 2] < FLAT)
        reseated = not (measured or belief.ok)  # by a search
        if window and made_for == self._made_for and not reseated and (flat or not (match and window.planar)):
            if measured:
                self._waiting.append((belief, measured))
                self._urgent |= measured.position is not None or belief.stamp_ns < self._newest_ns
            self._newest_ns = max(self._newest_ns, belief.stamp_ns)
            overdue = self._urgent and belief.stamp_ns >= self._solved_ns + SOLVE_SECONDS * SECOND
            due = overdue or len(self._waiting) >= SOLVE_FRAMES
            T_map_base: Transform = self._correction.dot(best.T_map_base)
            if not due and _within_leash(T_map_base, best):
                return T_map_base
            if measured and _within_leash(T_map_base := window.add(self._waiting), best):
                self._informed |= self._urgent
                self._solved(belief, T_map_base.dot(inverse(best.T_map_base)) if self._informed else np.eye(4))
                return T_map_base
        self._window, self._made_for = Window(belief, self.settings.robust_kernel, planar=flat), made_for
        self._informed = False
        self._solved(belief, np.eye(4))
        return best.T_map_base

    def _solved(self, belief: Belief, correction: Transform) -> None:
        self._waiting, self._urgent, self._correction = [], False, correction
        self._solved_ns = self._newest_ns = belief.stamp_ns


def _within_leash(T_map_base: Transform, best: Hypothesis) -> bool:
    """False for NaN as well."""
    metres, radians = separation(T_map_base, best.T_map_base)
    x, y, z, roll, pitch, yaw = best.covariance.diagonal().tolist()
    near = metres < LEASH_METRES + LEASH_SIGMAS * math.sqrt(x + y + z)
    if near and metres > LEASH_METRES:  # doubt along a corridor is no leave to stray across it
        variances, axes = np.linalg.eigh(best.covariance[:3, :3])
        reaches = LEASH_METRES + LEASH_SIGMAS * np.sqrt(3 * np.abs(variances))
        near = bool((np.abs((T_map_base - best.T_map_base)[:3, 3] @ axes) < reaches).all())
    return near and radians < LEASH_RADIANS + LEASH_SIGMAS * math.sqrt(roll + pitch + yaw)
