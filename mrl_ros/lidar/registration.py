"""Registers points against any cloud: a whole map, a few scans or just one."""

from dataclasses import dataclass

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.lidar import evidence, rays
from mrl_ros.lidar.align import align, distinct
from mrl_ros.lidar.field import Field, build_field
from mrl_ros.results import Match

COARSE = 3.0  # fine cells to a coarse one
SAME_CELLS, SAME_RADIANS = 1.5, 0.05
EXACT_POINTS, JUDGED_POINTS = 1000, 600

# Errors of a map are shared by many points, so more points than these make a pose no surer.
INDEPENDENT_POINTS, NOISE_CELLS = 40, 0.4
FALSE_HOLD = 0.004  # the share of the points' weight that rough surfaces lend to a free axis
HELD = 0.02  # the share of points that must mind a push along the weakest axis
FREE_METRES = 10.0
MAP_ERROR_CELLS, MAP_ERROR_RADIANS = 0.1, 0.002


@dataclass(frozen=True, eq=False)
class Target:
    fine: Field
    coarse: Field


def build_target(points: Array, cell: float) -> Target:
    """`cell` is in metres, and no less than the points' spacing. A guess may be off by six cells."""
    fine = build_field(points, cell)
    return Target(fine, build_field(fine.patches[:, :3], COARSE * cell))


def register(target: Target, points: Array, guesses: Transform, level: Array | None = None) -> Match:
    """The best pose near a stack of `T_target_points`.

    The points are float32, in random order, and about the sensor, from where rays are cast. `level` marks those on
    floor and ceiling, which fit anywhere.
    """
    poses = np.array(guesses, float).reshape(-1, 4, 4)
    poses = sift(target.coarse, points[:200], poses, steps=10, width=0.7, keep=(1, 4))
    poses = sift(target.fine, points[:300], poses, steps=6, width=1.0, keep=(1, 1))
    return judge(target, points, np.zeros(len(points), bool) if level is None else level, poses)[0]


def sift(
    field: Field, points: Array, poses: Transform, *, steps: int, width: float, keep: tuple[int, int]
) -> Transform:
    """Aligns poses, and returns distinct ones, best first: at least and at most `keep`, as far as they may yet win."""
    shares, _ = align(field, points, poses, steps, width)
    best = distinct(poses, np.argsort(-shares), SAME_CELLS / 2 * field.size, SAME_RADIANS, keep[1])
    luck = 1.0 / np.sqrt(len(points))
    contenders = np.count_nonzero(shares[best] > max(shares.max(initial=0) - luck, 0.6))
    return poses[best[: max(contenders, keep[0])]]


def measure(target: Target, points: Array, level: Array, poses: Transform) -> tuple[Array, Array]:
    """Gives the poses their last polish, in place. Returns their normal matrices per point, and their tallies."""
    _, matrices = align(target.fine, points[:EXACT_POINTS], poses, 5, 0.7)
    tallies = rays.tally(target.fine, target.coarse, points[:JUDGED_POINTS], level[:JUDGED_POINTS], poses, matrices)
    return matrices / min(len(points), EXACT_POINTS), tallies


def judge(target: Target, points: Array, level: Array, poses: Transform) -> list[Match]:
    """Distinct matches, best first, from poses that are nearly right."""
    matrices, tallies = measure(target, points, level, poses)
    scores = evidence.evidence(tallies, min(len(points), JUDGED_POINTS))
    covariances = _covariances(matrices, tallies[:, rays.HOLD], target.fine.size)
    shares = evidence.shares(tallies).tolist()
    best = distinct(poses, np.argsort(-scores), SAME_CELLS * target.fine.size, SAME_RADIANS, len(poses))
    return [Match(poses[k], covariances[k], float(scores[k]), *shares[k]) for k in best]


def _covariances(matrices: Array, holds: Array, cell: float) -> Array:
    diagonals = np.einsum("kii->ki", matrices) + 1e-9
    weights = diagonals[:, :3].sum(axis=1)
    scales = np.ones((len(matrices), 6))  # turns are counted by how far they move a typical point
    scales[:, 3:] = np.sqrt(weights / diagonals[:, 3:].sum(axis=1))[:, None]
    strengths, axes = np.linalg.eigh(matrices * scales[:, None] * scales[:, :, None])
    strengths = np.maximum(strengths - FALSE_HOLD * weights[:, None], 0)
    variances = 1 / (strengths * INDEPENDENT_POINTS / (NOISE_CELLS * cell) ** 2 + FREE_METRES**-2)
    axes *= scales[:, :, None]
    covariances = (axes * variances[:, None]) @ axes.transpose(0, 2, 1)
    # Edges and the rings of sparse scans seem to hold a pose that in truth can slide. A push shows which it is.
    headings = np.array([rays.weakest_heading(matrix) for matrix in matrices])
    slides = np.column_stack([np.cos(headings), np.sin(headings)])
    slides *= np.minimum(0.1 * (HELD / (holds + 1e-6)) ** 2, FREE_METRES)[:, None]
    covariances[:, :2, :2] += slides[:, None] * slides[:, :, None]
    return np.asarray(covariances + np.diag([(MAP_ERROR_CELLS * cell) ** 2] * 3 + [MAP_ERROR_RADIANS**2] * 3))
