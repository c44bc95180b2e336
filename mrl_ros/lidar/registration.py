"""Registers points against any cloud: a whole map, a few scans or just one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.lidar import evidence, rays
from mrl_ros.lidar.align import align, distinct
from mrl_ros.lidar.field import Field, build_field
from mrl_ros.lidar.uncertainty import covariances_of
from mrl_ros.odds import MAX_MATCHES
from mrl_ros.results import Match

COARSE = 3.0  # fine cells to a coarse one
SAME_CELLS, SAME_RADIANS = 0.75, 0.05
EXACT_POINTS = 800
POLISH_STEPS, MOST_SERIOUS = 7, 8
SLAB, SLAB_POINTS, SLAB_TIE = 0.3, 240, 0.015  # metres; and the share by which a nearer face may fit less
EXCUSED = 0.3  # a true pose may fit less than a wrong one, if it sees what the map lacks
MAY_WIN = 8.0  # evidence behind the best
POOR, HOPELESS = -3.0, -10.0


@dataclass(frozen=True, eq=False)
class Target:
    fine: Field
    coarse: Field


def build_target(points: Array, cell: float, coarse_cell: float | None = None) -> Target:
    """`cell` is in metres, and no less than the points' spacing. A guess may be off by two coarse cells."""
    fine = build_field(points, cell)
    return Target(fine, build_field(fine.patches[:, :3], coarse_cell or COARSE * cell))


def register(target: Target, points: Array, guesses: Transform, level: Array | None = None) -> Match:
    """The best pose near a stack of `T_target_points`.

    The points are float32, in a mixed order, and about the sensor, from where rays are cast. `level` marks those on
    floor and ceiling, which fit anywhere.
    """
    poses = np.array(guesses, float).reshape(-1, 4, 4)
    poses = sift(target.coarse, points[:200], poses, steps=10, width=0.7, keep=(1, 4))
    poses = sift(target.fine, points[:300], poses, steps=6, width=1.0, keep=(1, 1))
    return judge(target, points, np.zeros(len(points), bool) if level is None else level, poses)[0]


def sift(
    field: Field, points: Array, poses: Transform, *, steps: int, width: float, keep: tuple[int, int]
) -> Transform:
    """Aligns poses. Returns the distinct ones that may yet win, best first: at least and at most `keep`."""
    return ranked(field, points, poses, steps=steps, width=width, keep=keep)[0]


def ranked(
    field: Field, points: Array, poses: Transform, *, steps: int, width: float, keep: tuple[int, int]
) -> tuple[Transform, Array]:
    """As `sift`, with the share of the points that fit at each pose."""
    shares, _ = align(field, points, poses, steps, width)
    best = distinct(poses, np.argsort(-shares), SAME_CELLS * field.size, SAME_RADIANS, keep[1])
    top = shares.max(initial=0)
    margin = len(points) ** -0.5 + EXCUSED * max(top - 0.5, 0)
    best = best[: max(int(np.count_nonzero(shares[best] > top - margin)), keep[0])]
    return poses[best], shares[best]


class Measured(NamedTuple):
    """Each part has a row for each pose."""

    matrices: Array  # normal matrices, per point
    tallies: Array
    poses: Transform
    weakest: Array  # the headings along which the poses were pushed
    features: Array
    evidence: Array

    def rows(self, chosen: Array) -> "Measured":
        return Measured(*(part[chosen] for part in self))


def measure(target: Target, points: Array, level: Array, poses: Transform, limit: int = MAX_MATCHES) -> Measured:
    """Polishes and judges poses that are nearly right. Returns at most `limit` distinct ones, best first."""
    breadth = evidence.breadth_of(points[:EXACT_POINTS][~level[:EXACT_POINTS]])

    def measured(poses: Transform, count: int, steps: int) -> Measured:
        matrices = align(target.fine, points[:count], poses, steps, 0.7)[1] / len(points[:count])
        weakest = rays.weakest_headings(poses, matrices)
        tallies = rays.tally(target.fine, target.coarse, points[:count], level[:count], poses, weakest)
        features = evidence.features(tallies, breadth)
        return Measured(matrices, tallies, poses, weakest, features, evidence.evidence(features))

    def best(found: Measured) -> Measured:
        return found.rows(distinct(found.poses, np.argsort(-found.evidence), target.coarse.size, SAME_RADIANS, limit))

    if len(poses) <= 1:
        _leave_slabs(target.fine, points[:SLAB_POINTS], level[:SLAB_POINTS], poses)
        return measured(poses, EXACT_POINTS, POLISH_STEPS)
    # Most poses only show how well wrong places fit, which takes fewer points.
    found = best(measured(poses, EXACT_POINTS // 4, 3))
    serious = np.count_nonzero(found.evidence[:MOST_SERIOUS] > max(found.evidence[0] - MAY_WIN, POOR))
    if HOPELESS < found.evidence[0] <= POOR:  # it may be the true pose, and not yet have come to rest
        serious = 1
        align(target.fine, points[:EXACT_POINTS], found.poses[:1], POLISH_STEPS, 1.5)
    _leave_slabs(target.fine, points[:SLAB_POINTS], level[:SLAB_POINTS], found.poses[: min(serious, 2)])
    for whole, part in zip(found, measured(found.poses[:serious], EXACT_POINTS, POLISH_STEPS), strict=True):
        whole[:serious] = part
    return best(found)


def judge(target: Target, points: Array, level: Array, poses: Transform, limit: int = MAX_MATCHES) -> list[Match]:
    found = measure(target, points, level, poses, limit)
    covariances = covariances_of(found.matrices, found.weakest, found.tallies[:, rays.HOLD], target.fine.size)
    shares = evidence.shares(found.tallies, found.evidence).tolist()
    rows = zip(found.poses, covariances, found.evidence.tolist(), shares, strict=True)
    return [Match(T, covariance, odds, *shares) for T, covariance, odds, shares in rows]


def _leave_slabs(field: Field, points: Array, level: Array, poses: Transform) -> None:
    """Between two storeys, a scan's floor fits the ceiling below just as well. Moves such poses in place."""
    away = -np.sign(points[level, 2].sum())  # from whichever the scan sees more of, its floor or its ceiling
    for pose in poses if away else ():
        tries = np.tile(pose, (3, 1, 1))
        tries[:, 2, 3] += away * SLAB * np.array([0, 1, -1])
        shares, _ = align(field, points, tries, 5, 0.7)
        pose[:] = tries[np.argmax(shares + SLAB_TIE * np.array([0, 1, -1]))]
