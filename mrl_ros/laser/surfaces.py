"""Builds a Field from an occupancy grid."""

import math

import numpy as np
from scipy import ndimage

from mrl_ros.geometry import Array
from mrl_ros.grid import OCCUPIED, Grid
from mrl_ros.jit import kernel
from mrl_ros.laser.field import FRINGE, MAX_DISTANCE, OPEN, VOID, WALL, Field, no_surfels
from mrl_ros.parallel import on_all_cores

FRINGE_WIDTH = 0.1
REACH = 1.0  # metres from which a wall attracts a point
CENTRE_RADIUS = 0.11  # averages the two faces of a wall that mapping noise has thickened
NORMAL_RADIUS = 0.26  # long enough to see a line in a staircase of cells
TILE = 1024  # cells; the distance transform takes 40 bytes for each


def build_field(grid: Grid) -> Field:
    occupied, free = grid.cells == OCCUPIED, grid.free()
    terrain = np.full(occupied.shape, VOID, np.uint8)
    terrain[ndimage.maximum_filter(free, 2 * max(1, round(FRINGE_WIDTH / grid.resolution)) + 1)] = FRINGE
    terrain[free] = OPEN
    terrain[occupied] = WALL

    surface = occupied & ~ndimage.binary_erosion(occupied, border_value=1)
    cells = np.flatnonzero(surface)
    surfel_at = np.zeros(surface.shape, np.uint32)
    surfel_at.flat[cells] = np.arange(1, len(cells) + 1)
    distance, nearest = np.full(surface.shape, 255, np.uint8), np.zeros(surface.shape, np.uint32)
    margin = math.ceil(MAX_DISTANCE / grid.resolution)

    def fill_tile(corner: tuple[int, int]) -> None:
        tile = tuple(slice(start, start + TILE) for start in corner)
        padded = tuple(slice(max(0, start - margin), start + TILE + margin) for start in corner)
        inner = tuple(slice(min(start, margin), min(start, margin) + TILE) for start in corner)
        if surface[padded].any():
            spans, (rows, columns) = ndimage.distance_transform_edt(~surface[padded], return_indices=True)
            metres = spans[inner] * grid.resolution
            distance[tile] = np.where(occupied[tile], 0, np.minimum(metres * 100 + 0.5, 255))
            nearest[tile] = np.where(metres <= REACH, surfel_at[padded][rows[inner], columns[inner]], 0)

    height, width = surface.shape
    on_all_cores(fill_tile, [(row, column) for row in range(0, height, TILE) for column in range(0, width, TILE)])
    return Field(terrain, distance, nearest, _fit_surfels(surface, cells, grid.resolution), grid.resolution)


@kernel
def _fit_surfels(surface: Array, cells: Array, resolution: float) -> Array:
    height, width = surface.shape
    near, far = max(1.5, CENTRE_RADIUS / resolution), max(2.5, NORMAL_RADIUS / resolution)
    surfels = no_surfels(len(cells))
    for index, cell in enumerate(cells, 1):
        row, column = cell // width, cell % width
        close = close_x = close_y = count = sum_x = sum_y = xx = xy = yy = 0.0
        for dy in range(max(-int(far), -row), min(int(far) + 1, height - row)):
            for dx in range(max(-int(far), -column), min(int(far) + 1, width - column)):
                if surface[row + dy, column + dx] and dx * dx + dy * dy <= far * far:
                    count, sum_x, sum_y = count + 1, sum_x + dx, sum_y + dy
                    xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
                    if dx * dx + dy * dy <= near * near:
                        close, close_x, close_y = close + 1, close_x + dx, close_y + dy
        xx, xy, yy = xx - sum_x * sum_x / count, xy - sum_x * sum_y / count, yy - sum_y * sum_y / count
        direction = 0.5 * math.atan2(2 * xy, xx - yy)
        elongation = math.hypot(xx - yy, 2 * xy) / (xx + yy + count)
        surfels[index, 0] = (column + 0.5 + close_x / close) * resolution
        surfels[index, 1] = (row + 0.5 + close_y / close) * resolution
        surfels[index, 2], surfels[index, 3] = -math.sin(direction), math.cos(direction)
        surfels[index, 4] = elongation < 0.3
    return surfels
