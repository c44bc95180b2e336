"""The 3D LiDAR behind the team's protocol."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mrl_ros.frames import Frame, LidarFrame
from mrl_ros.geometry import Array, Transform, inverse, stack_from_planar
from mrl_ros.lidar import loops_shape, odometry, rays
from mrl_ros.lidar.loops_cloud import merged, pack_cloud
from mrl_ros.lidar.registration import Target, measure, register
from mrl_ros.lidar.scan import MIN_POINTS, Scan, in_range, scan_from, thinned
from mrl_ros.results import Match

RECENT, KEPT_POINTS = 12, 4000  # the scans that a new one is aligned with, and the points of each
CELLS_OF_RANGE, FINEST, COARSEST = 30.0, 0.15, 0.6  # the cell follows the usual range, within these metres
SPAN_CELLS, SHORTEST, LONGEST = 25.0, 5.0, 12.0
SURE_FIT, BETTER_FIT, MIN_FIT, MIN_CONFLICT = 0.7, 0.1, 0.4, 0.2
FIT_POINTS = 300
STEADYING = 4.0  # as many keyframes see the same things, their errors hardly add up
_DETOURS = np.array([(ahead, 0, turn) for ahead in (0, 2, -2, 4) for turn in (0, 0.6, -0.6, 1.5, -1.5)])  # in sigmas


@dataclass(frozen=True, eq=False)
class Sweep:
    frame: LidarFrame
    cell: float

    @cached_property
    def scan(self) -> Scan:
        return scan_from(self.frame, thinned(self.frame, self.cell))


class LidarScout:
    PLANAR = False
    unpack = staticmethod(loops_shape.LidarShape)
    resemblance = staticmethod(loops_shape.resemblance)

    def __init__(self) -> None:
        self._cell = 0.0
        self._recent: deque[tuple[Scan, Transform]] = deque(maxlen=RECENT)
        self._target: Target | None = None
        self._T_path_target: Transform = np.eye(4)

    @property
    def span(self) -> float:
        return min(max(SPAN_CELLS * self._cell, SHORTEST), LONGEST)

    @property
    def stride(self) -> tuple[float, float]:
        return self.span / 8, 0.35

    def look(self, frame: Frame) -> Sweep | None:
        if not isinstance(frame, LidarFrame):
            return None
        sample = frame.points[:: len(frame.points) // 1000 + 1]
        if np.count_nonzero(in_range(sample)) < MIN_POINTS:
            return None
        self._cell = self._cell or _cell_for(sample[in_range(sample)])
        return Sweep(frame, self._cell)

    def locate(self, sight: Sweep, guess: Transform, covariance: Array) -> Match | None:
        scan, target = sight.scan, self._target
        if target is None or len(scan.points) < MIN_POINTS:
            return None
        detours = stack_from_planar(_DETOURS * np.sqrt(covariance.diagonal()[[0, 1, 5]]))
        guesses = inverse(self._T_path_target) @ guess @ detours @ scan.T_base_level
        match = _registered(target, scan, guesses[:1])
        if match.fit < SURE_FIT and (second := _registered(target, scan, guesses)).fit > match.fit + BETTER_FIT:
            match = second
        if match.fit < MIN_FIT:
            return replace(match, evidence=-1.0) if match.conflict > MIN_CONFLICT else None
        turn = np.kron(np.eye(2), self._T_path_target[:3, :3])
        T, spread = scan.for_base(self._T_path_target @ match.T_map_base, turn @ match.covariance @ turn.T / STEADYING)
        return replace(match, T_map_base=T, covariance=spread, evidence=1.0)

    def keep(self, sight: Sweep, T_path_base: Transform) -> None:
        scan = sight.scan
        self._cell += (_cell_for(scan.points) - self._cell) / 4
        self._recent.append(
            (replace(scan, points=scan.points[:KEPT_POINTS], level=scan.level[:KEPT_POINTS]), T_path_base)
        )
        self._T_path_target = T_path_base @ scan.T_base_level
        self._target = odometry.target_of(merged(list(self._recent)[::-1]), self._cell / odometry.SPARSENESS)

    def forget(self) -> None:
        self._recent.clear()

    def pack(self, sights: Sequence[Sweep], T_patch_base: Transform) -> tuple[bytes, bytes]:
        posed = sorted(zip((sight.scan for sight in sights), T_patch_base, strict=True), key=_offset)
        geometry = pack_cloud(posed, self._cell, self.span)
        return loops_shape.LidarShape(geometry).descriptor(), geometry


def _registered(target: Target, scan: Scan, guesses: Transform) -> Match:
    """With the plain share of points that fit, as a few scans are no map: much that is true is missing from them."""
    match = register(target, scan.points, guesses, scan.level)
    tally = measure(target, scan.points[:FIT_POINTS], scan.level[:FIT_POINTS], match.T_map_base[None].copy())[1][0]
    return replace(match, fit=float(tally[rays.NEAR]))


def _offset(posed: tuple[Scan, Transform]) -> float:
    return float(np.abs(posed[1] - np.eye(4)).sum())


def _cell_for(points: Array) -> float:
    return min(max(float(np.median(np.linalg.norm(points[:1000], axis=1))) / CELLS_OF_RANGE, FINEST), COARSEST)
