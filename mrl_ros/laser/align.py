"""Sub-cell scan matching: robust Gauss-Newton on the distances from points to the map's surfaces."""

import math

import numpy as np
from numpy import float32

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf
from mrl_ros.laser.field import Field, tolerance

DAMPING = 0.3  # in points; keeps a pose from sliding along an axis that nothing holds
BATCH = 32  # poses that are matched side by side, so that the compiler can use SIMD

# The sums of one pose: the Hessian, the gradient, and the number of points that lie on a surface.
XX, XY, XA, YY, YA, AA, GX, GY, GA, SUPPORT = range(10)
_X, _Y, _COS, _SIN, _SURFEL_X, _SURFEL_Y, _NORMAL_X, _NORMAL_Y, _BLOB = range(10, 19)


@kernel
def align(field: Field, points: Array, poses: Array, scale: float, steps: int) -> Array:
    """Moves each row of x, y, yaw onto the map from about `scale` metres off. Returns the sums of the last step."""
    sums = np.empty((len(poses), SUPPORT + 1))
    finest = 2 * tolerance(field)
    for first in range(0, len(poses), BATCH):
        batch = slice(first, first + BATCH)
        for step in range(steps):
            width = max(finest, scale * 0.7**step) if step < steps - 1 else finest
            _linearize(field, points, poses[batch], width, sums[batch])
            if _descend(sums[batch], poses[batch]) < 0.003 and width == finest:
                break
    return sums


@kernel
def _linearize(field: Field, points: Array, poses: Array, width: float, sums: Array) -> None:
    # One array of a known shape tells the compiler that its rows do not overlap.
    work, cells = np.zeros((_BLOB + 1, BATCH), float32), np.empty(BATCH, np.uint32)
    count = min(len(poses), BATCH)
    for k in range(count):
        work[_X, k], work[_Y, k] = poses[k, 0], poses[k, 1]
        work[_COS, k], work[_SIN, k] = math.cos(poses[k, 2]), math.sin(poses[k, 2])
    nearest, surfels = field.nearest.ravel(), field.surfels
    rows, columns = field.nearest.shape
    zero, cell_size, per_metre = float32(0), float32(field.resolution), float32(1 / field.resolution)
    for index in range(len(points)):
        px, py = float32(points[index, 0]), float32(points[index, 1])
        spread = float32(width * width + 1e-4 * (px * px + py * py))
        for k in range(count):
            column = int(np.int32((work[_X, k] + work[_COS, k] * px - work[_SIN, k] * py) * per_metre))
            row = int(np.int32((work[_Y, k] + work[_SIN, k] * px + work[_COS, k] * py) * per_metre))
            cells[k] = min(max(row, 0), rows - 1) * columns + min(max(column, 0), columns - 1)
        for k in range(count):
            cells[k] = nearest[cells[k]]
        for k in range(count):
            for column in range(5):
                work[_SURFEL_X + column, k] = surfels[cells[k], column]
        for k in range(count):
            arm_x, arm_y = work[_COS, k] * px - work[_SIN, k] * py, work[_SIN, k] * px + work[_COS, k] * py
            dx, dy = work[_X, k] + arm_x - work[_SURFEL_X, k], work[_Y, k] + arm_y - work[_SURFEL_Y, k]
            nx, ny = work[_NORMAL_X, k], work[_NORMAL_Y, k]
            across, beyond = dx * nx + dy * ny, max(zero, abs(dy * nx - dx * ny) - cell_size)
            closeness = spread / (spread + across * across + beyond * beyond)
            weight = closeness * closeness
            blob = work[_BLOB, k]  # holds a point along the surface too
            xx, yy = weight * (nx * nx + blob * ny * ny), weight * (ny * ny + blob * nx * nx)
            xy = weight * (nx * ny - blob * nx * ny)
            xa, ya = arm_x * xy - arm_y * xx, arm_x * yy - arm_y * xy
            work[XX, k] += xx
            work[XY, k] += xy
            work[XA, k] += xa
            work[YY, k] += yy
            work[YA, k] += ya
            work[AA, k] += arm_x * ya - arm_y * xa
            work[GX, k] += xx * dx + xy * dy
            work[GY, k] += xy * dx + yy * dy
            work[GA, k] += xa * dx + ya * dy
            work[SUPPORT, k] += weight
    for k in range(count):
        for row in range(SUPPORT + 1):
            sums[k, row] = work[row, k]


@leaf
def _descend(sums: Array, poses: Array) -> float:
    """Takes one damped step for each pose. Returns about how far the largest moved the points."""
    largest = 0.0
    for k in range(len(poses)):
        xx, xy, xa, gx = sums[k, XX] + DAMPING, sums[k, XY], sums[k, XA], sums[k, GX]
        yy, ya, gy = sums[k, YY] + DAMPING - xy * xy / xx, sums[k, YA] - xy * xa / xx, sums[k, GY] - xy * gx / xx
        aa = max(DAMPING, sums[k, AA] + DAMPING - xa * xa / xx - ya * ya / yy)
        turn = (sums[k, GA] - xa * gx / xx - ya * gy / yy) / aa
        dy = (gy - ya * turn) / yy
        dx = (gx - xy * dy - xa * turn) / xx
        poses[k, 0] -= dx
        poses[k, 1] -= dy
        poses[k, 2] -= turn
        largest = max(largest, abs(dx) + abs(dy) + 5 * abs(turn))
    return largest
