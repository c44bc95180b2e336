"""From many rough poses to a few exact ones, in rounds that spend more points on fewer poses."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel
from mrl_ros.laser.align import AA, SUPPORT, XA, XX, XY, YA, YY, align
from mrl_ros.laser.field import Field, tolerance
from mrl_ros.laser.scan import Scan, thin

APART_METRES, APART_RADIANS = 0.2, 0.07
INDEPENDENT_SHARE = 0.25  # neighbouring points share the map's errors
ROUGHNESS = 0.015  # the share of a wall's hold that is only the noise in its normals
FREE_VARIANCE = 25.0  # along an axis that nothing holds


def shortlist(field: Field, scan: Scan, found: Array) -> Array:
    """The most promising of a search's rows of x, y, yaw and agreement."""
    points = thin(scan.points, 28, people=False)
    support = align(field, points, found, 0.25, 2)[:, SUPPORT] / max(1, len(points))
    return distinct(found, support + 0.7 * found[:, 3], 128)


def refine(field: Field, scan: Scan, poses: Array, limit: int) -> tuple[Array, Array]:
    """At most `limit` exact poses, and the sums of their alignment."""
    sums = align(field, thin(scan.points, 64, people=False), poses, 0.2, 4)
    poses = distinct(poses, sums[:, SUPPORT], 2 * limit)
    poses = distinct(poses, align(field, scan.points, poses, 0.0, 4)[:, SUPPORT], limit)
    return poses, align(field, scan.points, poses, 0.0, 1)


def distinct(poses: Array, scores: Array, limit: int) -> Array:
    """The best poses that are not the same as a better one."""
    return _first_distinct(poses, (-scores).argsort(kind="stable"), limit)


@kernel
def _first_distinct(poses: Array, order: Array, limit: int) -> Array:
    kept = np.empty((limit, 3))
    count = 0
    for index in order:
        x, y, yaw = poses[index, 0], poses[index, 1], poses[index, 2]
        for other in range(count):
            close = (x - kept[other, 0]) ** 2 + (y - kept[other, 1]) ** 2 < APART_METRES**2
            if close and math.cos(yaw - kept[other, 2]) > math.cos(APART_RADIANS):
                break
        else:
            kept[count, 0], kept[count, 1], kept[count, 2] = x, y, yaw
            count += 1
            if count == limit:
                break
    return kept[:count]


@kernel
def uncertainty(field: Field, sums: Array) -> tuple[Array, Array]:
    """Each alignment's 3x3 covariance, and how many points hold its position along the weakest axis."""
    covariances, holds = np.empty((len(sums), 3, 3)), np.empty(len(sums))
    variance = tolerance(field) ** 2 / INDEPENDENT_SHARE
    for k in range(len(sums)):
        aa = sums[k, AA] + variance
        lever_x, lever_y = sums[k, XA] / aa, sums[k, YA] / aa
        xx, xy, yy = sums[k, XX] - aa * lever_x**2, sums[k, XY] - aa * lever_x * lever_y, sums[k, YY] - aa * lever_y**2
        middle, half = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        angle = math.atan2(2 * xy, xx - yy) / 2
        holds[k] = max(0.0, middle - half)
        covariances[k] = 0.0
        covariances[k, 2, 2] = variance / aa
        for hold, dx, dy in (
            (middle + half, math.cos(angle), math.sin(angle)),
            (middle - half - ROUGHNESS * (middle + half), -math.sin(angle), math.cos(angle)),
        ):
            axis = (dx, dy, -dx * lever_x - dy * lever_y)
            for row in range(3):
                for column in range(3):
                    covariances[k, row, column] += axis[row] * axis[column] / max(hold / variance, 1 / FREE_VARIANCE)
    return covariances, holds
