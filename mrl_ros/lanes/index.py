"""Finds the map's segments of one class near a point, in constant time."""

import math
from typing import Any, NamedTuple

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import leaf
from mrl_ros.lanes.classes import KERB, LANE, LIGHT, MARKING, SIGN, STOP_LINE
from mrl_ros.lanes.lines import lengths, numbered, split
from mrl_ros.stored import StoredLayer

SIGHT = 40.0  # metres within which a sign is taken to be visible
REACH = {MARKING: 1.0, STOP_LINE: 2.0, KERB: 1.0, SIGN: SIGHT, LIGHT: SIGHT, LANE: 4.0}
CELL = {MARKING: 1.5, STOP_LINE: 3.0, KERB: 1.5, SIGN: 20.0, LIGHT: 20.0, LANE: 4.0}
LONGEST_PIECE, ON_LANE = 3.0, 2.7
OTHER_LEVEL = 2.0  # metres above or below, as on a bridge
X, Y, Z, COS, SIN, LENGTH, SLOPE, BANKING, CLASS = range(9)

_CELLS = np.array([CELL.get(kind, 1.0) for kind in range(LANE + 1)])


class Index(NamedTuple):
    """A hash table of grid cells. Cells may share a bucket, so whoever reads one checks the distances."""

    pieces: Array  # rows with the columns above; X, Y and Z are the start
    starts: Array  # of each bucket in `members`
    members: Array  # rows of `pieces`


def build_index(stored: StoredLayer) -> Index:
    classes = stored.arrays["classes"]
    stops = np.flatnonzero(classes == STOP_LINE)  # they count as markings too, as paint is all that some detectors know
    rows = np.append(np.arange(len(classes)), stops)
    ends, source = split(stored.arrays["segments"][rows].astype(float), LONGEST_PIECE)
    kinds = np.append(classes, np.full(len(stops), MARKING))[source].astype(np.int64)
    length = lengths(ends)
    steps = (ends[:, 1] - ends[:, 0]) / np.maximum(length, 1e-9)[:, None]
    pieces = np.c_[ends[:, 0], steps[:, :2], length, steps[:, 2], stored.arrays["banking"][rows[source]], kinds]

    reach, cell = np.array([REACH.get(kind, 0.0) for kind in range(LANE + 1)])[kinds, None], _CELLS[kinds, None]
    first = np.floor((ends[..., :2].min(axis=1) - reach) / cell).astype(np.int64)
    sizes = np.floor((ends[..., :2].max(axis=1) + reach) / cell).astype(np.int64) - first + 1
    members, place = numbered(sizes.prod(axis=1))
    rise, run = np.divmod(place, sizes[members, 0])
    buckets = _hashed(first[members, 0] + run, first[members, 1] + rise, kinds[members], len(members))
    starts = np.append(0, np.bincount(buckets, minlength=len(members)).cumsum())
    return Index(pieces, starts.astype(np.int32), members[np.argsort(buckets, kind="stable")].astype(np.int32))


@leaf
def near(index: Index, kind: int, x: float, y: float) -> tuple[int, int]:
    """The range of `members` that holds every piece of this class within its reach."""
    bucket = _bucket(math.floor(x / _CELLS[kind]), math.floor(y / _CELLS[kind]), kind, len(index.members))
    return index.starts[bucket], index.starts[bucket + 1]


@leaf
def offsets(pieces: Array, row: int, x: float, y: float) -> tuple[float, float, float]:
    """How far a point is to the left of a piece and beyond its ends, and the piece's height there."""
    dx, dy = x - pieces[row, X], y - pieces[row, Y]
    along = dx * pieces[row, COS] + dy * pieces[row, SIN]
    within = min(max(along, 0.0), pieces[row, LENGTH])
    return dy * pieces[row, COS] - dx * pieces[row, SIN], along - within, pieces[row, Z] + within * pieces[row, SLOPE]


@leaf
def road_at(index: Index, x: float, y: float, z: float) -> tuple[float, float, float]:
    """The height of the nearest lane, and its rise along x and y. Away from all lanes, level at `z`."""
    pieces, nearest, road = index.pieces, 50.0, (z, 0.0, 0.0)
    first, last = near(index, LANE, x, y)
    for member in range(first, last):
        row = index.members[member]
        left, beyond, height = offsets(pieces, row, x, y)
        squared = left * left + beyond * beyond + min((height - z) ** 2, 25.0)  # a clicked pose has no height
        if squared < nearest and pieces[row, CLASS] == LANE:
            cos, sin, slope, banking = pieces[row, COS], pieces[row, SIN], pieces[row, SLOPE], pieces[row, BANKING]
            nearest = squared
            road = height + left * banking, slope * cos - banking * sin, slope * sin + banking * cos
    return road


@leaf
def with_traffic(index: Index, x: float, y: float, yaw: float) -> bool:
    """On a lane, and heading its way."""
    pieces = index.pieces
    first, last = near(index, LANE, x, y)
    for member in range(first, last):
        row = index.members[member]
        left, beyond, _ = offsets(pieces, row, x, y)
        alike = pieces[row, COS] * math.cos(yaw) + pieces[row, SIN] * math.sin(yaw)
        if pieces[row, CLASS] == LANE and math.hypot(left, beyond) < ON_LANE and alike > 0.7:
            return True
    return False


def _hashed(column: Any, row: Any, kind: Any, count: int) -> Any:
    return ((((column * 73856093) ^ (row * 19349663) ^ (kind * 83492791)) * 40503 & 0xFFFFFFFF) * count) >> 32


_bucket = leaf(_hashed)
