"""Whole-map search: compares a scan with every place at every heading."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel
from mrl_ros.laser import lanes
from mrl_ros.laser.lanes import LANES
from mrl_ros.laser.places import BEARINGS, HORIZON, Places, range_code
from mrl_ros.laser.scan import Scan

BEAMS = 32
SECTORS = 4  # each place keeps its best heading in each, since a corridor looks the same both ways
MAX_COST = 4  # range codes; the most that one beam costs, since people and gaps in the map spoil many
CANDIDATES = 1000
STEP = 2 * math.pi / BEARINGS


@kernel
def search(places: Places, scan: Scan, x: float, y: float, radius: float) -> Array:
    """Rough base poses within `radius` of a point, as rows of x, y, yaw and the share of beams that agree."""
    bearings, codes = _choose_beams(scan)
    costs, headings = _compare(places, bearings, codes, x, y, radius)
    poses = _distinct_best(places, costs, headings)
    for pose in poses:
        pose[3] = 1 - pose[3] / (MAX_COST * len(codes))
        cos, sin = math.cos(pose[2]), math.sin(pose[2])
        pose[0] -= cos * scan.origin[0] - sin * scan.origin[1]
        pose[1] -= sin * scan.origin[0] + cos * scan.origin[1]
    return poses


@kernel
def _choose_beams(scan: Scan) -> tuple[Array, Array]:
    """Beams spread over the view, more densely where they reach far and less so on people."""
    ranges, people, miss = np.zeros(BEARINGS), np.zeros(BEARINGS), np.full(BEARINGS, 0.5)
    for index in range(len(scan.hits)):
        dx, dy = scan.hits[index, 0] - scan.origin[0], scan.hits[index, 1] - scan.origin[1]
        steps = math.atan2(dy, dx) / STEP
        bearing = round(steps) % BEARINGS
        if abs(steps - round(steps)) <= miss[bearing]:
            ranges[bearing], miss[bearing] = math.sqrt(dx * dx + dy * dy), abs(steps - round(steps))
            people[bearing] = scan.hits[index, 2]
    seen = np.nonzero((ranges > 0) & (ranges < HORIZON))[0]
    shares = np.sqrt(ranges[seen]) * (1 - 0.6 * people[seen])
    count = min(BEAMS, len(seen))
    bearings, codes = np.empty(count, np.int64), np.empty(count, np.uint8)
    left, first = shares.sum(), 0
    for beam in range(count):
        last, taken = first + 1, shares[first]
        while len(seen) - last >= count - beam and taken + shares[last] / 2 < left / (count - beam):
            taken += shares[last]
            last += 1
        bearings[beam] = seen[(first + last) // 2]
        codes[beam] = range_code(ranges[bearings[beam]])
        left, first = left - taken, last
    return bearings, codes


@kernel
def _compare(places: Places, bearings: Array, codes: Array, x: float, y: float, radius: float) -> tuple[Array, Array]:
    """The lowest cost and its heading, as [block, sector, lane]. Places out of the circle cost 255."""
    blocks = len(places.ranges)
    costs, headings = np.full((blocks, SECTORS, LANES), 255, np.uint8), np.zeros((blocks, SECTORS, LANES), np.uint8)
    offsets = np.empty((BEARINGS, len(bearings)), np.int64)
    for heading in range(BEARINGS):
        for beam in range(len(bearings)):
            offsets[heading, beam] = (heading + bearings[beam]) % BEARINGS * LANES
    barred = np.zeros(LANES, np.uint8)
    table = places.ranges
    for block in range(blocks):
        if radius < math.inf:
            for lane in range(LANES):
                dx, dy = places.positions[block, lane, 0] - x, places.positions[block, lane, 1] - y
                barred[lane] = 255 * (dx * dx + dy * dy > radius * radius)
            if lanes.smallest(lanes.load(barred, 0)):
                continue
        for sector in range(SECTORS):
            best, best_heading = lanes.repeat(255), lanes.repeat(0)
            for heading in range(sector * BEARINGS // SECTORS, (sector + 1) * BEARINGS // SECTORS):
                cost = lanes.load(barred, 0)
                for beam in range(len(codes)):
                    expected = lanes.load(table, block * BEARINGS * LANES + offsets[heading, beam])
                    measured = lanes.repeat(codes[beam])
                    error = lanes.either(lanes.subtract(expected, measured), lanes.subtract(measured, expected))
                    cost = lanes.add(cost, lanes.minimum(error, lanes.repeat(MAX_COST)))
                best_heading = lanes.where_less(cost, best, lanes.repeat(heading), best_heading)
                best = lanes.minimum(cost, best)
            lanes.store(costs, (block * SECTORS + sector) * LANES, best)
            lanes.store(headings, (block * SECTORS + sector) * LANES, best_heading)
    return costs, headings


@kernel
def _cheapest(costs: Array, count: int) -> Array:
    """The indices of the `count` lowest bytes below 255, lowest first: a counting sort."""
    starts = np.zeros(257, np.int64)
    for cost in costs:
        starts[cost + 1] += 1
    for cost in range(256):
        starts[cost + 1] += starts[cost]
    order = np.empty(min(count, starts[255]), np.int64)
    for index, cost in enumerate(costs):
        if starts[cost] < len(order):
            order[starts[cost]] = index
            starts[cost] += 1
    return order


@kernel
def _distinct_best(places: Places, costs: Array, headings: Array) -> Array:
    """The best sensor poses, without those that would slide into a better neighbour when matched."""
    xs, ys = np.empty(CANDIDATES, np.float32), np.empty(CANDIDATES, np.float32)
    turns, poses = np.empty(CANDIDATES, np.float32), np.empty((CANDIDATES, 4))
    count = 0
    for index in _cheapest(costs.ravel(), 5 * CANDIDATES):
        x, y = places.positions[index // (SECTORS * LANES), index % LANES]
        turn = np.float32(headings.flat[index])
        neighbours = 0
        for other in range(count):
            apart = abs(turns[other] - turn)
            neighbours += ((xs[other] - x) ** 2 + (ys[other] - y) ** 2 < 0.3**2) & (min(apart, BEARINGS - apart) <= 2)
        if neighbours == 0:
            xs[count], ys[count], turns[count] = x, y, turn
            poses[count, 0], poses[count, 1], poses[count, 2], poses[count, 3] = x, y, turn * STEP, costs.flat[index]
            count += 1
            if count == CANDIDATES:
                break
    return poses[:count]
