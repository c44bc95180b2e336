"""Where the world no longer matches the map."""

import math

import numpy as np

from mrl_ros.frames import Frame
from mrl_ros.geometry import Array, Transform, to_planar
from mrl_ros.grid import UNKNOWN, Grid
from mrl_ros.jit import leaf
from mrl_ros.laser.beams import crossings, off_surface
from mrl_ros.laser.field import OPEN, WALL, Field, cell_at, tolerance
from mrl_ros.laser.layer import LaserLayer
from mrl_ros.laser.scan import Scan, placed
from mrl_ros.sensor import Layer

CELL = 0.25
MAX_RANGE = 10.0  # further off, a small error of heading looks like a change
RATE = 0.2  # of the newest look; a person who walks by leaves little trace
AGREES, DIFFERS = 1, 2


class ChangeLayer:
    def __init__(self, layer: Layer, grid: Grid) -> None:
        assert isinstance(layer, LaserLayer)
        self._layer, self._origin = layer, grid.origin
        shape = tuple(math.ceil(cells * grid.resolution / CELL) for cells in grid.cells.shape)
        self._changed = np.full(shape, -1, np.float32)

    def add(self, frame: Frame, T_map_base: Transform) -> None:
        marks = np.zeros(self._changed.shape, np.uint8)
        _mark(self._layer.field, self._layer.view(frame).scan, to_planar(self._layer.T_grid_map @ T_map_base), marks)
        seen = np.flatnonzero(marks)
        before = np.maximum(self._changed.flat[seen], 0)
        self._changed.flat[seen] = before + RATE * ((marks.flat[seen] == DIFFERS) - before)

    def grid(self) -> Grid:
        """From 0 to 100: how steadily each cell has differed from the map. Unknown where the laser has not looked."""
        return Grid(np.where(self._changed < 0, UNKNOWN, self._changed * 100).astype(np.int8), CELL, self._origin)


@leaf
def _mark(field: Field, scan: Scan, pose: Array, marks: Array) -> None:
    from_x, from_y = placed(pose, scan.origin[0], scan.origin[1])
    for index in range(len(scan.hits)):
        x, y = placed(pose, scan.hits[index, 0], scan.hits[index, 1])
        length = math.hypot(x - from_x, y - from_y)
        through = crossings(field, from_x, from_y, x, y, length)[0]
        for step in range(int(min(length - CELL, MAX_RANGE) / field.resolution)):
            share = step * field.resolution / length
            on_x, on_y = from_x + share * (x - from_x), from_y + share * (y - from_y)
            cell = cell_at(field, on_x, on_y)
            if cell >= 0:
                _note(marks, on_x, on_y, through and field.terrain.flat[cell] == WALL)
        cell = cell_at(field, x, y)
        if cell >= 0 and length < MAX_RANGE:
            stray = off_surface(field, cell, x, y) > (4 * tolerance(field)) ** 2
            _note(marks, x, y, stray and field.terrain.flat[cell] == OPEN)


@leaf
def _note(marks: Array, x: float, y: float, differs: bool) -> None:
    row, column = min(int(y / CELL), marks.shape[0] - 1), min(int(x / CELL), marks.shape[1] - 1)
    marks[row, column] = max(marks[row, column], DIFFERS if differs else AGREES)
