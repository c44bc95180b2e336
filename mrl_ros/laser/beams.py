"""Judges each beam at a pose, by where it ends and by what it passes through."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf
from mrl_ros.laser.field import OPEN, VOID, WALL, Field, cell_at, stride, tolerance
from mrl_ros.laser.scan import Scan, placed

# The columns of a tally. A point can count in several, and in part.
EXACT = 0  # ends on a wall
ROUND = 1  # ends near a wall, but looks like a person
SEEN_THROUGH = 2  # ends near a wall after passing through another, as through glass
THROUGH_WALL = 3  # passes through a wall and ends on nothing
STRAY = 4  # ends in free space
VIA_VOID = 5  # ends near a wall after crossing unknown space
VIA_BLOB = 6  # passes through a small obstacle
NEAR = 7  # ends near a wall
PERSON = 8  # ends in free space and looks like a person
UNMAPPED = 9  # ends in unknown space
SENSOR_OFF_MAP = 10

RANGE_NOISE = 0.006  # metres for each metre of range; mostly the error of the heading


@kernel
def tally(field: Field, scan: Scan, poses: Array) -> Array:
    """For each pose, how many of the scan's points are of each kind."""
    counts = np.zeros((len(poses), SENSOR_OFF_MAP + 1))
    for k in range(len(poses)):
        _tally(field, scan, poses[k], counts[k])
    return counts


@leaf
def _tally(field: Field, scan: Scan, pose: Array, counts: Array) -> None:
    from_x, from_y = placed(pose, scan.origin[0], scan.origin[1])
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    for index in range(len(scan.points)):
        px, py, person = scan.points[index, 0], scan.points[index, 1], scan.points[index, 2]
        x, y = pose[0] + cos * px - sin * py, pose[1] + sin * px + cos * py
        length = math.sqrt((x - from_x) ** 2 + (y - from_y) ** 2)
        cell = cell_at(field, x, y)
        variance = tolerance(field) ** 2 + (RANGE_NOISE * length) ** 2
        near = math.exp(-off_surface(field, cell, x, y) / (2 * 9 * variance)) if cell >= 0 else 0.0
        through, void, blob = crossings(field, from_x, from_y, x, y, length)
        if through:
            counts[SEEN_THROUGH] += near
            # Where a railing or glass was mapped as a wall, people show up behind it.
            counts[THROUGH_WALL] += (1 - near) * (1 - person / 2)
            counts[PERSON] += (1 - near) * person / 2
            continue
        counts[NEAR] += near
        counts[EXACT] += near**9  # a third of the width
        counts[ROUND] += near * person
        counts[VIA_VOID] += near * min(void / 0.3, 1.0)
        counts[VIA_BLOB] += blob
        if cell >= 0 and field.terrain.flat[cell] == OPEN:
            counts[PERSON if person else STRAY] += 1 - near
        else:
            counts[UNMAPPED] += 1 - near
    cell = cell_at(field, from_x, from_y)
    counts[SENSOR_OFF_MAP] = cell < 0 or field.terrain.flat[cell] >= VOID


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


@leaf
def nearness(field: Field, points: Array, poses: Array, scores: Array) -> None:
    """Fills in the share of the points that each pose puts near a wall, with a wide tolerance."""
    per_centimetre = 0.01 / (4 * tolerance(field))
    for k in range(len(poses)):
        cos, sin = math.cos(poses[k, 2]), math.sin(poses[k, 2])
        total = 0.0
        for index in range(len(points)):
            px, py = points[index, 0], points[index, 1]
            cell = cell_at(field, poses[k, 0] + cos * px - sin * py, poses[k, 1] + sin * px + cos * py)
            if cell >= 0:
                total += 1 / (1 + (per_centimetre * field.distance.flat[cell]) ** 2)
        scores[k] = total / max(1, len(points))
