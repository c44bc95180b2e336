"""A laser frame as points in the robot's plane."""

import math
from typing import NamedTuple

import numpy as np

from mrl_ros.frames import LaserFrame
from mrl_ros.geometry import Array, Transform
from mrl_ros.jit import kernel, leaf
from mrl_ros.laser.people import mark_people

POINT_SPACING = 0.1  # closer points repeat each other, and would let a person next to the sensor outvote the walls
MIN_POINTS, MAX_POINTS = 8, 160
COVER_RANGE = 0.4  # anything this close may be a cover, a load or the robot itself
MAX_TILT = math.radians(20)  # a steeper laser sees the floor or the ceiling
MIN_RANGE, MAX_RANGE = 0.02, 40.0
MIN_ANGLE = math.radians(0.45)  # finer beams add time and nothing else


class Scan(NamedTuple):
    """Each row of points is x, y, and 1 if the point is on something that could be a person, else 0."""

    origin: Array  # the sensor's x and y in the base frame
    hits: Array  # in beam order
    points: Array  # the hits, thinned out along the surfaces


def problem_of(frame: LaserFrame, scan: Scan) -> str | None:
    if abs(frame.T_base_sensor[2, 2]) < math.cos(MAX_TILT):
        return f"by tf, {frame.frame_id} is too tilted to see what a grid holds"
    return "the laser sees too little that could be on the map" if _telling_points(scan) < MIN_POINTS else None


@leaf
def _telling_points(scan: Scan) -> int:
    count = 0
    for index in range(len(scan.points)):
        metres = math.hypot(scan.points[index, 0] - scan.origin[0], scan.points[index, 1] - scan.origin[1])
        count += metres > COVER_RANGE and not scan.points[index, 2]
    return count


def scan_from(frame: LaserFrame) -> Scan:
    origin = frame.T_base_sensor[:2, 3].copy()
    hits = _project(frame.angles, frame.ranges, frame.T_base_sensor)
    return Scan(origin, hits, thin(hits, MAX_POINTS, people=True))


@leaf
def placed(pose: Array, x: float, y: float) -> tuple[float, float]:
    """A point of the base frame, with the base at x, y, yaw."""
    cos, sin = math.cos(pose[2]), math.sin(pose[2])
    return pose[0] + cos * x - sin * y, pose[1] + sin * x + cos * y


@kernel
def _project(angles: Array, ranges: Array, T_base_sensor: Transform) -> Array:
    hits, lengths = np.zeros((len(ranges), 3)), np.empty(len(ranges))
    count, last_angle = 0, math.inf
    for beam in range(len(ranges)):
        if not MIN_RANGE < ranges[beam] < MAX_RANGE or abs(angles[beam] - last_angle) < MIN_ANGLE:
            continue
        cos, sin = math.cos(angles[beam]), math.sin(angles[beam])
        dx = T_base_sensor[0, 0] * cos + T_base_sensor[0, 1] * sin
        dy = T_base_sensor[1, 0] * cos + T_base_sensor[1, 1] * sin
        hits[count, 0], hits[count, 1], lengths[count] = ranges[beam] * dx, ranges[beam] * dy, ranges[beam]
        count, last_angle = count + 1, angles[beam]
    mark_people(hits[:count], lengths)
    for index in range(count):
        hits[index, 0] += T_base_sensor[0, 3]
        hits[index, 1] += T_base_sensor[1, 3]
    return hits[:count]


@kernel
def thin(points: Array, limit: int, people: bool) -> Array:
    """At most `limit` of the points, spread along the surfaces."""
    chosen = np.empty(len(points), np.int64)
    spacing = POINT_SPACING
    while True:
        count, last_x, last_y = 0, math.inf, math.inf
        for index in range(len(points)):
            x, y = points[index, 0], points[index, 1]
            if (x - last_x) ** 2 + (y - last_y) ** 2 >= spacing**2 and (people or not points[index, 2]):
                chosen[count], last_x, last_y = index, x, y
                count += 1
        if count <= 1.5 * limit or spacing > 1.0:
            break
        spacing *= 1.4
    kept = np.empty((min(count, limit), 3))
    for index in range(len(kept)):
        for column in range(3):
            kept[index, column] = points[chosen[index * count // len(kept)], column]
    return kept
