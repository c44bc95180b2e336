"""A laser frame as points in the robot's plane."""

import math
from typing import NamedTuple

import numpy as np

from mrl_ros.frames import LaserFrame
from mrl_ros.geometry import Array, Transform
from mrl_ros.jit import kernel, leaf

POINT_SPACING = 0.1  # closer points repeat each other, and would let a person next to the sensor outvote the walls
MAX_POINTS = 160
MAX_RANGE = 40.0
MIN_ANGLE = math.radians(0.45)  # finer beams add time and nothing else
MIN_LEVEL = math.cos(math.radians(30))  # steeper beams see the floor or the ceiling, which no grid holds
PEOPLE_WIDTH = 1.0  # two side by side
PEOPLE_RANGE = 4.0  # further off, people hide too little to matter


class Scan(NamedTuple):
    """Each row of points is x, y, and 1 if the point is on something that could be a person, else 0."""

    origin: Array  # the sensor's x and y in the base frame
    hits: Array  # in beam order
    points: Array  # the hits, thinned out along the surfaces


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
    hits, polar = np.empty((len(ranges), 3)), np.empty((len(ranges), 2))
    count = 0
    for beam in range(len(ranges)):
        if not 0 < ranges[beam] < MAX_RANGE or (count and abs(angles[beam] - polar[count - 1, 0]) < MIN_ANGLE):
            continue
        cos, sin = math.cos(angles[beam]), math.sin(angles[beam])
        dx = T_base_sensor[0, 0] * cos + T_base_sensor[0, 1] * sin
        dy = T_base_sensor[1, 0] * cos + T_base_sensor[1, 1] * sin
        if dx * dx + dy * dy > MIN_LEVEL**2:
            hits[count, 0] = T_base_sensor[0, 3] + ranges[beam] * dx
            hits[count, 1] = T_base_sensor[1, 3] + ranges[beam] * dy
            polar[count, 0], polar[count, 1] = angles[beam], ranges[beam]
            count += 1
    polar = polar[:count]
    for index in range(count):
        near = polar[index, 1] < PEOPLE_RANGE
        hits[index, 2] = near and _to_edge(polar, index, -1) + _to_edge(polar, index, 1) < PEOPLE_WIDTH
    return hits[:count]


@leaf
def _to_edge(polar: Array, index: int, side: int) -> float:
    """Metres sideways from a hit to where the view opens up behind it."""
    other = index + side
    while 0 <= other < len(polar):
        sideways = abs(polar[other, 0] - polar[index, 0]) * polar[index, 1]
        if sideways > PEOPLE_WIDTH or (
            polar[other, 1] > polar[index, 1] + 0.2 + sideways and polar[other, 1] > polar[other - side, 1] + 0.15
        ):
            return float(sideways)
        other += side
    return PEOPLE_WIDTH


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
