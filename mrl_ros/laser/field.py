"""What a laser needs to know of each cell: what is there, and how far and where the nearest wall is.

All coordinates are metres in the grid's own frame.
"""

from typing import NamedTuple

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf

OPEN = 0  # seen to be free
FRINGE = 1  # unknown, but next to free cells: the speckle between a mapping run's beams
VOID = 2  # unknown
WALL = 3

MAX_DISTANCE = 2.55  # metres; all that a byte of centimetres holds


class Field(NamedTuple):
    terrain: Array  # uint8 [row, column]
    distance: Array  # uint8 centimetres to the nearest wall cell
    nearest: Array  # uint32 row of `surfels` for the nearest wall surface; row 0, far away, if there is none in reach
    surfels: Array  # float32 x, y, normal x, normal y, and 1 for a blob or 0 for a line
    resolution: float


@kernel
def no_surfels(count: int) -> Array:
    """Room for `count` surfels after row 0, which is so far away that no point is drawn to it."""
    surfels = np.zeros((count + 1, 5), np.float32)
    surfels[0, 0], surfels[0, 2] = -1e6, 1.0
    return surfels


@leaf
def cell_at(field: Field, x: float, y: float) -> int:
    """The cell's index in the flattened grid, or -1 off the grid."""
    rows, columns = field.terrain.shape
    column, row = x / field.resolution, y / field.resolution
    if not (0 <= column < columns and 0 <= row < rows):
        return -1
    return int(row) * columns + int(column)


@leaf
def tolerance(field: Field) -> float:
    """How far from a wall a point of that wall usually is, in metres."""
    return max(0.05, field.resolution)


@leaf
def stride(field: Field, cell: int) -> float:
    """How far a ray may advance from a cell without stepping over a wall."""
    return float(max(0.01 * field.distance.flat[cell] - 0.7 * field.resolution, 0.7 * field.resolution))
