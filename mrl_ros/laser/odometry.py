"""Motion between two scans, for a robot with no odometry."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel
from mrl_ros.laser.align import SUPPORT, align
from mrl_ros.laser.field import Field, no_surfels
from mrl_ros.laser.matching import uncertainty
from mrl_ros.laser.scan import Scan, thin

RESOLUTION = 0.07
HALF_WIDTH = 14.0  # metres of the earlier scan that are used, to each side
REACH = 5  # cells
MIN_OVERLAP = 0.3
# Around the guess: the robot may have started or stopped turning.
_STARTS = np.array([(ahead, 0.0, turn) for ahead in (0.0, 0.3, -0.3) for turn in (0.0, 0.15, -0.15, 0.35, -0.35)])


def field_of(scan: Scan) -> Field:
    """A small map of one scan, with the robot in its middle. It serves for alignment only."""
    nearest, surfels = _draw(scan.hits)
    unused = np.zeros((0, 0), np.uint8)
    for array in (nearest, surfels, unused):
        array.flags.writeable = False  # like a map's, so that both share their compiled kernels
    return Field(unused, unused, nearest, surfels, RESOLUTION)


def motion(earlier: Field, scan: Scan, guess: Array) -> tuple[Array, Array] | None:
    """The scan's x, y and yaw as seen from the earlier one, and their covariance."""
    middle = np.array([HALF_WIDTH, HALF_WIDTH, 0.0])
    points, poses = thin(scan.points, 80, people=False), guess + middle + _STARTS
    sums = align(earlier, points, poses, 0.25, 6)
    # Where several starts fit alike, as along a corridor, the robot most likely kept going as it was.
    best = np.argmax(sums[:, SUPPORT] * (1 - 0.4 * np.abs(poses - guess - middle).sum(axis=1)))
    if sums[best, SUPPORT] <= MIN_OVERLAP * len(points):
        return None
    return poses[best] - middle, uncertainty(earlier, sums)[0][best]


@kernel
def _draw(hits: Array) -> tuple[Array, Array]:
    size = int(2 * HALF_WIDTH / RESOLUTION)
    nearest, surfels = np.zeros((size, size), np.uint32), no_surfels(len(hits))
    for index in range(len(hits)):
        first, last = _neighbour(hits, index, -1), _neighbour(hits, index, 1)
        dx, dy = hits[last, 0] - hits[first, 0], hits[last, 1] - hits[first, 1]
        x, y = hits[index, 0] + HALF_WIDTH, hits[index, 1] + HALF_WIDTH
        row, column, length = int(y / RESOLUTION), int(x / RESOLUTION), math.hypot(dx, dy)
        if length < 0.05 or hits[index, 2] or not REACH < min(row, column) <= max(row, column) < size - REACH - 1:
            continue
        surfel = index + 1
        surfels[surfel, 0], surfels[surfel, 1], surfels[surfel, 2], surfels[surfel, 3] = x, y, -dy / length, dx / length
        for r in range(row - REACH, row + REACH + 1):
            for c in range(column - REACH, column + REACH + 1):
                cell_x, cell_y, other = (c + 0.5) * RESOLUTION, (r + 0.5) * RESOLUTION, nearest[r, c]
                to_other = (cell_x - surfels[other, 0]) ** 2 + (cell_y - surfels[other, 1]) ** 2
                if (cell_x - x) ** 2 + (cell_y - y) ** 2 < to_other:
                    nearest[r, c] = surfel
    return nearest, surfels


@kernel
def _neighbour(hits: Array, index: int, side: int) -> int:
    """A hit to one side on the same surface, far enough for the direction to stand out from the noise."""
    other = index
    while 0 <= other + side < len(hits):
        apart = math.hypot(hits[other + side, 0] - hits[index, 0], hits[other + side, 1] - hits[index, 1])
        if apart > 0.5:
            break
        other += side
        if apart > 0.15:
            break
    return other
