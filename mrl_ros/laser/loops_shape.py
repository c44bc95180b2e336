"""Finds one patch of laser scans in another.

A descriptor is the scan that a laser would make all around the patch's middle. It is searched for like any scan.
"""

import math
from functools import cached_property, lru_cache

import numpy as np

from mrl_ros.geometry import Array, Transform, inverse, spatial_covariance, stack_from_planar, to_planar
from mrl_ros.laser import matching, search
from mrl_ros.laser.align import SUPPORT, align
from mrl_ros.laser.field import OPEN
from mrl_ros.laser.lanes import LANES
from mrl_ros.laser.loops_grid import RESOLUTION, unpack_grid
from mrl_ros.laser.places import BEARINGS, Places, look_around
from mrl_ros.laser.scan import Scan
from mrl_ros.laser.surfaces import build_field
from mrl_ros.results import Match

PLACE_SPACING, PLACE_RADIUS, MAX_PLACES = 3, 45, 4 * LANES  # in cells
ON_WALL, OFF_WALL = 0.1, 0.3  # metres
FRONT = 0.3  # metres; a wall is seen from the side that is free this far from it
RIVALS = 4
GOOD_SHARE = 0.75  # of the beams; two patches of one place seldom agree in more
BENDING = np.diag([0.015, 0.015, 0.002]) ** 2  # a patch is not quite rigid


class LaserShape:
    def __init__(self, geometry: bytes) -> None:
        grid, walls = unpack_grid(geometry)
        self._T_patch_grid, self._T_grid_patch = grid.T_map_grid, inverse(grid.T_map_grid)
        self.field = build_field(grid)
        columns, rows = (walls / RESOLUTION).astype(int).T
        surfels = self.field.nearest[rows, columns]
        self.field.surfels[surfels, :2] = walls
        for array in self.field[:4]:
            array.flags.writeable = False  # like a map's, so that both share their compiled kernels
        normals = self.field.surfels[surfels, 2:4]
        facing = self._is_open(walls + FRONT * normals).astype(int) - self._is_open(walls - FRONT * normals)
        self.points = np.column_stack([walls + grid.origin[:2], np.zeros(len(walls))])
        self.fronts = self.points[:, :2] + FRONT * facing[:, None] * normals
        self.one_sided = facing != 0

    def descriptor(self) -> bytes:
        return self._places_at(self._T_grid_patch[None, :2, 3]).ranges[0, :, 0].tobytes()

    def index(self) -> Places:
        return self._places

    def search(self, other: "LaserShape", descriptor: bytes) -> Transform:
        scan = _scan_of(descriptor)
        if not len(scan.hits):
            return np.zeros((0, 4, 4))
        found = search.search(self._places, scan, 0.0, 0.0, math.inf)[:200].copy()
        return self._T_patch_grid @ stack_from_planar(matching.shortlist(self.field, scan, found)[:32])

    def match(self, other: "LaserShape", guesses: Transform) -> list[Match]:
        poses, points = to_planar(self._T_grid_patch @ guesses), other.points
        sums = align(self.field, points[:: len(points) // 200 + 1].copy(), poses, 0.4, 8)
        matches = [
            self._refined(other, pose[None].copy()) for pose in matching.distinct(poses, sums[:, SUPPORT], RIVALS)
        ]
        return sorted(matches, key=lambda match: -match.evidence)

    def _refined(self, other: "LaserShape", pose: Array) -> Match:
        for scale in (0.2, 0.0):
            # Only what both have seen from the same side: the two faces of a wall would pull at each other.
            T_grid_other = stack_from_planar(pose)[0]
            shared = other.one_sided & self._is_open(_placed(T_grid_other, other.fronts))
            sums = align(self.field, other.points[shared], pose, scale, 5)
        covariances, holds = matching.uncertainty(self.field, sums)
        T = self._T_patch_grid @ stack_from_planar(pose)[0]
        (on, off), (on_back, off_back) = self.tally(other, T), other.tally(self, inverse(T))
        agreeing, conflicting = RESOLUTION * min(on, on_back), RESOLUTION * (off + off_back) / 2
        conflict = conflicting / max(agreeing + conflicting, 1.0)

        covariance = spatial_covariance(covariances[0] + BENDING)
        return Match(T, covariance, _evidence(agreeing, conflicting, holds[0]), 1 - conflict, conflict, 0.0)

    def tally(self, other: "LaserShape", T_patch_other: Transform) -> tuple[int, int]:
        """How many of the other's walls lie on ours, and how many stand in our free space."""
        T = self._T_grid_patch @ T_patch_other
        points = _placed(T, other.points)
        rows, columns = self._cells(points)
        surfels, distances = self.field.surfels[self.field.nearest[rows, columns]], self.field.distance[rows, columns]
        across = np.abs(((points - surfels[:, :2]) * surfels[:, 2:4]).sum(axis=1))
        near = distances < 100 * OFF_WALL
        on = near & (across < ON_WALL) & self._is_open(_placed(T, other.fronts))
        return np.count_nonzero(on), np.count_nonzero(~near & (self.field.terrain[rows, columns] == OPEN))

    @cached_property
    def _places(self) -> Places:
        steps = np.arange(-PLACE_RADIUS, PLACE_RADIUS + 1, PLACE_SPACING)
        offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
        offsets = offsets[np.argsort(np.hypot(*offsets.T), kind="stable")]
        positions = self._T_grid_patch[:2, 3] + RESOLUTION * offsets
        return self._places_at(positions[self._is_open(positions) | ~offsets.any(axis=1)][:MAX_PLACES])

    def _places_at(self, positions: Array) -> Places:
        blocks = np.resize(positions.astype(np.float32), (math.ceil(len(positions) / LANES), LANES, 2))
        ranges = np.empty((len(blocks), BEARINGS, LANES), np.uint8)
        for block, seen in zip(blocks, ranges, strict=True):
            look_around(self.field, block, seen)
        blocks.flags.writeable = ranges.flags.writeable = False
        return Places(blocks, ranges)

    def _cells(self, points: Array) -> tuple[Array, Array]:
        """Points off the grid get a cell of its rim, which is unknown."""
        columns, rows = np.clip(points / RESOLUTION, 0, np.array(self.field.terrain.shape[::-1]) - 1).astype(int).T
        return rows, columns

    def _is_open(self, points: Array) -> Array:
        return np.asarray(self.field.terrain[self._cells(points)] == OPEN)


def resemblance(index: Places, descriptor: bytes) -> float:
    bearings, codes = _beams_of(descriptor)
    scores, _ = search.compare(index, bearings, codes, 0.0, 0.0, math.inf)
    return min(1.0, float(scores.max()) / (GOOD_SHARE * search.TOLERANCE * search.BEAMS))


def _evidence(agreeing: float, conflicting: float, hold: float) -> float:
    """From metres of wall. Any two corridors agree, so what counts is the walls that hold the weakest axis."""
    return 1.6 * math.sqrt(hold) - 8.3 * math.sqrt(conflicting) + min(agreeing / 4, 3.5)


def _placed(T: Transform, points: Array) -> Array:
    return np.asarray(points[:, :2] @ T[:2, :2].T + T[:2, 3])


@lru_cache(4096)
def _beams_of(descriptor: bytes) -> tuple[Array, Array]:
    return search.choose_beams(_scan_of(descriptor))


def _scan_of(descriptor: bytes) -> Scan:
    codes = np.frombuffer(descriptor[:BEARINGS], np.uint8)
    bearings = np.flatnonzero(codes < 255)
    ranges, angles = 2 * np.expm1(codes[bearings] / 50), bearings * search.STEP  # undoes `range_code`
    hits = np.column_stack([ranges * np.cos(angles), ranges * np.sin(angles), np.zeros(len(ranges))])
    return Scan(np.zeros(2), hits, hits)
