"""Where a round robot fits in a grid, and routes between such places."""

import heapq
import math

import numpy as np
from scipy import ndimage

from mrl_ros.errors import InputError
from mrl_ros.geometry import Array, inverse
from mrl_ros.grid import Grid
from mrl_ros.jit import kernel

CELL = 0.1  # metres, roughly; fine enough for doors and coarse enough to plan in milliseconds
PLANNED_CELLS = 30_000  # bounds the length of a route, and so the time to plan one
COMFORT = 1.0  # metres from obstacles that a route keeps if it can


class Floor:
    """The largest connected part of the free space. Points are in the map's frame."""

    def __init__(self, grid: Grid, radius: float) -> None:
        block = max(1, round(CELL / grid.resolution))
        self._cell = block * grid.resolution
        self._T_map_grid, self._T_grid_map = grid.T_map_grid, inverse(grid.T_map_grid)
        fine = grid.free()
        rows, columns = (size // block for size in fine.shape)
        free = np.ones((rows, columns), bool)
        for row, column in np.ndindex(block, block):
            free &= fine[row::block, column::block][:rows, :columns]
        # One cell less, as neither the robot nor the obstacle need be at its cell's centre.
        clearance = (ndimage.distance_transform_edt(np.pad(free, 1))[1:-1, 1:-1] - 1) * self._cell
        parts, count = ndimage.label(clearance >= radius)
        if count == 0:
            raise InputError(f"A robot of radius {radius} m fits nowhere in the map. Use a map with more free space.")
        self._open = parts == 1 + np.bincount(parts.ravel())[1:].argmax()
        self._open_indices = np.flatnonzero(self._open)
        self._cost = np.where(self._open, 1 + 4 * np.clip(1 - clearance / COMFORT, 0, 1), np.inf).astype(np.float32)

    def fits(self, points: Array) -> Array:
        """For each row of x and y, whether the robot may stand there."""
        fitting: Array = _lookup(self._open, self._to_cells(points))
        return fitting

    def random_point(self, rng: np.random.Generator) -> Array:
        row, column = divmod(self._open_indices[rng.integers(len(self._open_indices))], self._open.shape[1])
        point: Array = self._to_points(np.array([[column, row]]) + rng.uniform(0.01, 0.99, 2))[0]
        return point

    def random_route(self, start: Array, rng: np.random.Generator) -> Array:
        """Points, a cell apart, from near `start` to a random place that is not close."""
        column, row = np.floor(self._to_cells(start[None]))[0].astype(int)
        if not self.fits(start[None])[0]:  # put down too near a wall, or the world has changed around it
            rows, columns = np.divmod(self._open_indices, self._open.shape[1])
            nearest = np.hypot(rows - row, columns - column).argmin()
            row, column = rows[nearest], columns[nearest]
        return self._to_points(_route(self._cost, row, column, rng.uniform(0.2, 1.0)) + 0.5)

    def _to_cells(self, points: Array) -> Array:
        cells: Array = (points @ self._T_grid_map[:2, :2].T + self._T_grid_map[:2, 3]) / self._cell
        return cells

    def _to_points(self, cells: Array) -> Array:
        points: Array = self._cell * cells @ self._T_map_grid[:2, :2].T + self._T_map_grid[:2, 3]
        return points


@kernel
def _lookup(mask: Array, cells: Array) -> Array:
    found = np.zeros(len(cells), np.bool_)
    for i in range(len(cells)):
        column, row = math.floor(cells[i, 0]), math.floor(cells[i, 1])
        found[i] = 0 <= row < mask.shape[0] and 0 <= column < mask.shape[1] and mask[row, column]
    return found


@kernel
def _route(cost: Array, row: int, column: int, rank: float) -> Array:
    """Columns and rows of the cheapest way to the cell of that rank, from 0 for the nearest to 1 for the farthest."""
    width = cost.shape[1]
    start = row * width + column
    came_from, reached, frontier = {start: start}, [start], [(0.0, start)]
    while frontier and len(reached) < PLANNED_CELLS:
        spent, cell = heapq.heappop(frontier)
        row, column = divmod(cell, width)
        for up, right in ((0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)):
            # The floor never touches the border. A diagonal step must not cut a corner.
            toll = max(cost[row + up, column + right], cost[row + up, column], cost[row, column + right])
            neighbour = cell + up * width + right
            if toll < np.inf and neighbour not in came_from:
                came_from[neighbour] = cell
                reached.append(neighbour)
                heapq.heappush(frontier, (spent + toll * math.hypot(up, right), neighbour))
    way = [reached[int(rank * (len(reached) - 1))]]
    while way[-1] != start:
        way.append(came_from[way[-1]])
    cells = np.array(way[::-1])
    return np.column_stack((cells % width, cells // width))
