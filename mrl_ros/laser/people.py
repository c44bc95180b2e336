"""Which hits could be on people. The map is not blamed for lacking those."""

import math

from mrl_ros.geometry import Array
from mrl_ros.jit import leaf

MAX_RANGE = 4.5  # further off, people hide too little to matter
MAX_RADIUS = 0.33
LEG_WIDTH, BODY_WIDTH = 0.25, 0.45
WINDOW = 0.15  # metres to each side of a hit, over which a curve stands out from the noise
USUAL_NOISE = 0.012
SIGNIFICANCE = 12.0  # an F statistic; a few noisy hits on a wall often curve by chance
EDGE = 0.12  # a longer step between hits leaves the surface


@leaf
def mark_people(hits: Array, ranges: Array) -> None:
    """Sets the third column to 1 on round things of a body's size, and on things as thin as a leg."""
    start = 0
    for end in range(1, len(hits) + 1):
        if end < len(hits) and _apart(hits, end - 1, end) < EDGE**2:
            continue
        in_front = start > 0 and ranges[start - 1] > ranges[start] and end < len(hits) and ranges[end] > ranges[end - 1]
        if in_front and ranges[start] < MAX_RANGE and _apart(hits, start, end - 1) < LEG_WIDTH**2:
            _mark(hits, start, end - 1)
        first = last = start
        for middle in range(start, end):
            while _apart(hits, first, middle) > WINDOW**2:
                first += 1
            while last < middle or (last + 1 < end and _apart(hits, middle, last + 1) <= WINDOW**2):
                last += 1
            if ranges[middle] < MAX_RANGE and last - first >= 3 and _bulges(hits, first, last):
                if _apart(hits, start, end - 1) < BODY_WIDTH**2:
                    _mark(hits, start, end - 1)
                    break
                _mark(hits, first, last)
        start = end


@leaf
def _apart(hits: Array, one: int, other: int) -> float:
    return float((hits[one, 0] - hits[other, 0]) ** 2 + (hits[one, 1] - hits[other, 1]) ** 2)


@leaf
def _mark(hits: Array, first: int, last: int) -> None:
    for index in range(first, last + 1):
        hits[index, 2] = 1.0


@leaf
def _bulges(hits: Array, first: int, last: int) -> bool:
    """Whether a parabola through these hits, which are relative to the sensor, bends clearly towards it."""
    x, y, chord = (hits[first, 0] + hits[last, 0]) / 2, (hits[first, 1] + hits[last, 1]) / 2, _apart(hits, first, last)
    if chord < WINDOW**2:
        return False
    dx, dy = (hits[last, 0] - hits[first, 0]) / math.sqrt(chord), (hits[last, 1] - hits[first, 1]) / math.sqrt(chord)
    away = math.copysign(1.0, y * dx - x * dy)
    count = last - first + 1
    u = v = uu = uv = vv = uuu = uuv = uuuu = 0.0
    for index in range(first, last + 1):
        along = (hits[index, 0] - x) * dx + (hits[index, 1] - y) * dy
        depth = away * ((hits[index, 1] - y) * dx - (hits[index, 0] - x) * dy)
        u, v, uu, uv, vv = u + along, v + depth, uu + along**2, uv + along * depth, vv + depth**2
        uuu, uuv, uuuu = uuu + along**3, uuv + along**2 * depth, uuuu + along**4
    # What is left of the square term and of the depth once the best straight line is taken out of each.
    uuu, uuv, uuuu = uuu - uu * u / count, uuv - uu * v / count, uuuu - uu * uu / count
    uu, uv, vv = uu - u * u / count, uv - u * v / count, vv - v * v / count
    uuv, uuuu, vv = uuv - uuu * uv / uu, uuuu - uuu * uuu / uu, vv - uv * uv / uu
    explained = uuv * uuv / uuuu
    noise = (vv - explained + 2 * USUAL_NOISE**2) / (count - 1)
    return bool(2 * MAX_RADIUS * uuv > uuuu and explained > SIGNIFICANCE * noise)
