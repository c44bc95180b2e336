"""How strongly a scan speaks for a pose: each beam is judged by where it ends and by what it passes through."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf
from mrl_ros.laser.field import OPEN, VOID, WALL, Field, cell_at, stride, tolerance
from mrl_ros.laser.scan import Scan

EXACT, NEAR, SEEN_THROUGH, THROUGH_WALL, STRAY, PERSON, UNMAPPED, VIA_VOID, VIA_BLOB, NEAR_PERSON, FAR, IN_VOID = range(
    12
)


@leaf
def off_surface(field: Field, cell: int, x: float, y: float) -> float:
    """The squared distance from a point in a cell to the nearest surface."""
    surfel = field.nearest.flat[cell]
    dx, dy = x - field.surfels[surfel, 0], y - field.surfels[surfel, 1]
    nx, ny = field.surfels[surfel, 2], field.surfels[surfel, 3]
    return float((dx * nx + dy * ny) ** 2 + max(0.0, abs(dy * nx - dx * ny) - field.resolution) ** 2)


@leaf
def crossings(field: Field, x: float, y: float, end_x: float, end_y: float, length: float) -> tuple[bool, float, bool]:
    """Whether a beam goes through a wall, its metres in the void, and whether it goes through a small obstacle."""
    dx, dy = (end_x - x) / length, (end_y - y) / length
    depth = 4 * tolerance(field) + 0.01 * length
    along, void, blob = 0.1, 0.0, False
    while along < length - depth:
        cell = cell_at(field, x + along * dx, y + along * dy)
        if cell < 0:
            break
        step = stride(field, cell)
        if field.terrain.flat[cell] == VOID:
            void += min(step, length - along)
        elif field.terrain.flat[cell] == WALL:
            surfel = field.nearest.flat[cell]
            off_x, off_y = end_x - field.surfels[surfel, 0], end_y - field.surfels[surfel, 1]
            if field.surfels[surfel, 4]:
                blob = True
            # A beam that grazes the wall on which it ends has not gone through.
            elif abs(off_x * field.surfels[surfel, 2] + off_y * field.surfels[surfel, 3]) > depth:
                return True, void, blob
        along += step
    return False, void, blob


@kernel
def tally(field: Field, scan: Scan, poses: Array) -> Array:
    """For each pose, how many of the scan's points are of each kind."""
    counts = np.zeros((len(poses), IN_VOID + 1))
    for k in range(len(poses)):
        _tally(field, scan, poses[k], counts[k])
    return counts


@leaf
def _tally(field: Field, scan: Scan, pose: Array, counts: Array) -> None:
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    from_x = pose[0] + cos * scan.origin[0] - sin * scan.origin[1]
    from_y = pose[1] + sin * scan.origin[0] + cos * scan.origin[1]
    for index in range(len(scan.points)):
        px, py, person = scan.points[index, 0], scan.points[index, 1], scan.points[index, 2]
        x, y = pose[0] + cos * px - sin * py, pose[1] + sin * px + cos * py
        length = math.sqrt((x - from_x) ** 2 + (y - from_y) ** 2)
        cell = cell_at(field, x, y)
        exact = near = 0.0
        if cell >= 0:
            misfit = off_surface(field, cell, x, y) / (tolerance(field) ** 2 + (0.006 * length) ** 2)
            near = math.exp(-misfit / 18)
            exact = near**9
        through, void, blob = crossings(field, from_x, from_y, x, y, length)
        if through:
            counts[SEEN_THROUGH] += near
            counts[THROUGH_WALL] += 1 - near
            continue
        counts[EXACT] += exact
        counts[NEAR] += near
        counts[UNMAPPED if cell < 0 or field.terrain.flat[cell] != OPEN else PERSON if person else STRAY] += 1 - near
        counts[VIA_VOID] += near * min(void / 0.3, 1.0)
        counts[VIA_BLOB] += blob
        counts[NEAR_PERSON] += near * person
        counts[FAR] += near * min(length / 10, 1.0)
    cell = cell_at(field, from_x, from_y)
    counts[IN_VOID] = cell < 0 or field.terrain.flat[cell] >= VOID


WEIGHTS = np.array([13.55, -4.92, 0.3, -14.08, -4.9, 0.04, -0.7, -1.18, -3.02, 3.2, 0.77, -1.62, 1.01, -7.2])


def features(scan: Scan, counts: Array, holds: Array) -> Array:
    """The columns that WEIGHTS turns into evidence."""
    steady = max(4.0, len(scan.points) - scan.points[:, 2].sum())
    return np.column_stack(
        [counts[:, :IN_VOID] / steady**0.75, counts[:, IN_VOID], np.log1p(holds), np.ones(len(holds))]
    )


def shares(scan: Scan, counts: Array) -> tuple[Array, Array]:
    """Of the points that are not on people: the share that the map explains, and the share that it rules out."""
    judged = np.maximum(len(scan.points) - counts[:, PERSON], len(scan.points) / 2)
    return (counts[:, NEAR] + counts[:, SEEN_THROUGH] / 2) / judged, counts[:, THROUGH_WALL] / judged


@leaf
def nearness(field: Field, points: Array, poses: Array, scores: Array) -> None:
    """Fills in the share of the points that each pose puts near a wall, with a wide tolerance."""
    for k in range(len(poses)):
        cos, sin = math.cos(poses[k, 2]), math.sin(poses[k, 2])
        total = 0.0
        for index in range(len(points)):
            px, py = points[index, 0], points[index, 1]
            cell = cell_at(field, poses[k, 0] + cos * px - sin * py, poses[k, 1] + sin * px + cos * py)
            if cell >= 0:
                total += 1 / (1 + (0.01 * field.distance.flat[cell] / (4 * tolerance(field))) ** 2)
        scores[k] = total / max(1, len(points))
