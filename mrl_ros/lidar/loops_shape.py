"""Finds one patch of LiDAR scans in another.

A descriptor is the patch's cloud as polar bits about its middle. It is compared with spots all over the other patch.
"""

import math
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from mrl_ros.geometry import Array, Transform, inverse, stack_from_planar
from mrl_ros.lidar import odometry, polar, rays
from mrl_ros.lidar.align import align
from mrl_ros.lidar.loops_cloud import unpack_cloud
from mrl_ros.lidar.places import floor_frame, poses_at
from mrl_ros.lidar.registration import Target, judge, measure, sift
from mrl_ros.results import Match

REACH = 40.0  # metres; one for all patches, as any two must be comparable
SPOTS_PER_SPAN = 8
CANDIDATES, RIVALS = 48, 4
EXACT_POINTS = 4000
SHARES = 0.15, 0.85  # of the bits that agree: between any two places, and at best between two patches of one

_STEPS = np.indices((2 * SPOTS_PER_SPAN + 1,) * 2).reshape(2, -1).T / SPOTS_PER_SPAN - 1
_SPOTS = np.column_stack([_STEPS, np.zeros(len(_STEPS))])[np.hypot(*_STEPS.T) <= 1]  # in spans
_TRIES = np.mgrid[: len(_SPOTS), : polar.HEADINGS : 3].reshape(2, -1)


class LidarShape:
    def __init__(self, geometry: bytes) -> None:
        cloud = unpack_cloud(geometry)
        self.scan, self._cell = cloud.scan, cloud.cell
        self._spots = stack_from_planar(_SPOTS * cloud.span) @ floor_frame(self.scan)

    @property
    def points(self) -> Array:
        T = self.scan.T_base_level
        return np.asarray(self.scan.points[~self.scan.level] @ T[:3, :3].T + T[:3, 3])

    def descriptor(self) -> bytes:
        return polar.describe(self.scan.points[~self.scan.level], floor_frame(self.scan), REACH).astype("<u4").tobytes()

    def index(self) -> tuple[Array, Array]:
        return self._index

    def search(self, other: "LidarShape", descriptor: bytes) -> Transform:
        headings, scores = _compare(self._index, descriptor)
        best = np.argsort(-scores)[:CANDIDATES]
        poses = poses_at(self._spots[_TRIES[0, best]], headings[best] * math.tau / polar.HEADINGS, other.scan)
        poses = sift(self.target.coarse, other.scan.points[:200], poses, steps=8, width=0.7, keep=(8, 16))
        return self.scan.T_base_level @ poses @ inverse(other.scan.T_base_level)

    def match(self, other: "LidarShape", guesses: Transform) -> list[Match]:
        points, fine = other.scan.points, self.target.fine
        poses = inverse(self.scan.T_base_level) @ guesses @ other.scan.T_base_level
        poses = sift(self.target.coarse, points[:400], poses, steps=6, width=0.5, keep=(16, 16))
        poses = sift(fine, points[:600], poses, steps=8, width=1.0, keep=(RIVALS, RIVALS))
        matches = [self._judged(other, match) for match in judge(self.target, points, other.scan.level, poses)]
        return sorted(matches, key=lambda match: -match.evidence)

    def _judged(self, other: "LidarShape", match: Match) -> Match:
        """Both ways, as each of the two may have seen through the other's walls."""
        pose = match.T_map_base[None].copy()
        there = measure(self.target, other.scan.points, other.scan.level, pose.copy())[1][0]
        back = measure(other.target, self.scan.points, self.scan.level, inverse(pose[0])[None])[1][0]
        align(self.target.fine, other.scan.points[:EXACT_POINTS], pose, 5, 0.5)
        turn = np.kron(np.eye(2), self.scan.T_base_level[:3, :3])
        T, covariance = other.scan.for_base(self.scan.T_base_level @ pose[0], turn @ match.covariance @ turn.T)
        return replace(match, T_map_base=T, covariance=covariance, evidence=_evidence((there + back) / 2))

    @cached_property
    def target(self) -> Target:
        return odometry.target_of(self.scan, self._cell / odometry.SPARSENESS)

    @cached_property
    def _index(self) -> tuple[Array, Array]:
        """The bits about each spot, and how many are set."""
        sectors = polar.whole_sectors(polar.describe(self.scan.points[~self.scan.level], self._spots, REACH))
        return sectors.view(np.uint64), np.unpackbits(sectors.view(np.uint8), axis=1).sum(axis=1)


def resemblance(index: tuple[Array, Array], descriptor: bytes) -> float:
    return float(np.interp(_compare(index, descriptor)[1].max(), SHARES, (0.0, 1.0)))


def _evidence(tally: Array) -> float:
    """Points that lie where the other has seen nothing speak neither for a pose nor against it."""
    stray = 1 - tally[rays.NEAR] - tally[rays.UNMAPPED]
    agreement = min(40 * (tally[rays.NEAR] - 0.52), 2.5 + 150 * tally[rays.HOLD])  # any two bare corridors agree
    return float(max(agreement, -15 * stray) - 30 * tally[rays.THROUGH_WALL])


def _compare(index: tuple[Array, Array], descriptor: bytes) -> tuple[Array, Array]:
    (sectors, counts), (hits, gaps, count) = index, _turned(descriptor)
    headings, scores = polar.compare(sectors, _TRIES[0], _TRIES[1], hits, gaps)
    return headings, scores / np.sqrt(1 + count * counts[_TRIES[0]])


@lru_cache(512)
def _turned(descriptor: bytes) -> tuple[Array, Array, int]:
    size = 4 * polar.HEADINGS
    hits, gaps = polar.hits_and_gaps(np.frombuffer(descriptor[:size].ljust(size, b"\0"), "<u4"))
    return hits.view(np.uint64), gaps.view(np.uint64), int(np.unpackbits(hits[0].view(np.uint8)).sum())
