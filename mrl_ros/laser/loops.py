"""The laser behind the team's protocol."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from mrl_ros.frames import Frame, LaserFrame
from mrl_ros.geometry import Array, Transform, from_planar, inverse, spatial_covariance, to_planar
from mrl_ros.laser import loops_shape, odometry
from mrl_ros.laser.align import SUPPORT, align
from mrl_ros.laser.field import Field
from mrl_ros.laser.loops_grid import moved_points, pack_grid
from mrl_ros.laser.matching import uncertainty
from mrl_ros.laser.scan import Scan, problem_of, scan_from
from mrl_ros.results import Match

RECENT = 16  # scans that a new one is aligned with
STEADYING = 8  # as many keyframes see the same walls, their errors hardly add up
WEAK = 0.025  # metres; an axis that is less sure than this hangs on a few points, which may be anything
DOUBTFUL_FIT, MIN_CONFLICT = 0.5, 0.4
BLOCKED = 0.6  # what a new wall counts against a vanished one; it may be a door or a vehicle
SECTORS = 90


class LaserScout:
    PLANAR = True
    stride = 0.5, 0.4
    span = 5.0
    unpack = staticmethod(loops_shape.LaserShape)
    resemblance = staticmethod(loops_shape.resemblance)

    def __init__(self) -> None:
        self._recent: deque[Array] = deque(maxlen=RECENT)  # hits, in the path's frame
        self._field: Field | None = None
        self._T_path_field: Transform = np.eye(4)
        self._scale = 1.0  # the field has a fixed size, so a wide place is shrunk to fit it

    def look(self, frame: Frame) -> Scan | None:
        if not isinstance(frame, LaserFrame):
            return None
        scan = scan_from(frame)
        return None if problem_of(frame, scan) else scan

    def locate(self, sight: Scan, guess: Transform, covariance: Array) -> Match | None:
        if self._field is None:
            return None
        scale, middle = np.array([self._scale, self._scale, 1.0]), (odometry.HALF_WIDTH, odometry.HALF_WIDTH, 0.0)
        shrunk = sight._replace(points=sight.points / scale)
        found = odometry.motion(self._field, shrunk, to_planar(inverse(self._T_path_field) @ guess) / scale)
        if found is None:
            return self._denial(sight, guess, covariance)
        pose = found[0][None] + middle
        sums = align(self._field, sight.hits / scale, pose, 0.0, 4)
        fit = sums[0, SUPPORT] / len(sight.hits)
        sums *= STEADYING * len(sight.points) / len(sight.hits)  # hits that are close together repeat each other
        turn = self._T_path_field[:3, :3] * scale
        spread = turn @ uncertainty(self._field, sums)[0][0] @ turn.T
        spread[:2, :2] += spread[:2, :2] @ spread[:2, :2] / WEAK**2
        T_path_base = self._T_path_field @ from_planar(*(pose[0] - middle) * scale)
        if fit < DOUBTFUL_FIT and self._denial(sight, T_path_base, covariance):
            return self._denial(sight, guess, covariance)
        return Match(T_path_base, spatial_covariance(spread), 1.0, fit, 0.0, 0.0)

    def _denial(self, sight: Scan, T_path_base: Transform, covariance: Array) -> Match | None:
        conflict = _conflict(moved_points(inverse(T_path_base), self._recent[-1]), sight)
        return Match(T_path_base, covariance, -1.0, 0.0, conflict, 0.0) if conflict > MIN_CONFLICT else None

    def keep(self, sight: Scan, T_path_base: Transform) -> None:
        self._recent.append(moved_points(T_path_base, sight.hits))
        hits = moved_points(inverse(T_path_base), np.vstack(self._recent))
        self._T_path_field = T_path_base
        self._scale = max(1.0, float(np.quantile(np.abs(sight.points[:, :2]).max(axis=1), 0.9)) / odometry.HALF_WIDTH)
        hits[:, :2] /= self._scale
        self._field = odometry.field_of(sight._replace(hits=hits))

    def forget(self) -> None:
        self._recent.clear()

    def pack(self, sights: Sequence[Scan], T_patch_base: Transform) -> tuple[bytes, bytes]:
        geometry = pack_grid(sights, T_patch_base)
        return loops_shape.LaserShape(geometry).descriptor(), geometry


def _conflict(earlier: Array, scan: Scan) -> float:
    """The share of the directions in which one of two scans reaches beyond what the other hit, people aside."""
    nearest = np.full((2, SECTORS), np.inf)
    for ranges, hits in zip(nearest, (earlier, scan.hits), strict=True):
        x, y = (hits[hits[:, 2] == 0, :2] - scan.origin).T
        np.minimum.at(ranges, (np.arctan2(y, x) % math.tau * SECTORS / math.tau).astype(int) % SECTORS, np.hypot(x, y))
    before, now = nearest[:, np.isfinite(nearest).all(axis=0)]
    vanished, new = np.count_nonzero(now > 1.1 * before + 0.5), np.count_nonzero(before > 1.1 * now + 0.5)
    return (vanished + BLOCKED * new) / max(len(before), SECTORS / 6)
