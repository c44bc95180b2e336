"""Worlds to drive in. `python -m mrl_ros.sim.worlds maps` draws the project's warehouse map again."""

import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from scipy import ndimage

from mrl_ros.geometry import Array
from mrl_ros.grid import FREE, OCCUPIED, UNKNOWN, Grid
from mrl_ros.maps.nav2 import UNKNOWN_GREY

RESOLUTION = 0.05
MARGIN = 0.5  # unknown space around a drawn building
RACK_ROWS = (6.4, 9.6, 12.8, 16.0)  # y of each row's middle
BAY = 1.5


class Drawing:
    """A building with the inside corner of its walls at the map's origin. Lengths are in metres."""

    def __init__(self, width: float, height: float) -> None:
        centres = (np.arange(round((size + 2 * MARGIN) / RESOLUTION)) + 0.5 for size in (width, height))
        self._x, self._y = np.meshgrid(*(axis * RESOLUTION - MARGIN for axis in centres), sparse=True)
        self._solid: Array = ~self._inside(width / 2, height / 2, width, height, 0.0)

    def box(self, x: float, y: float, width: float, height: float, yaw: float = 0.0) -> None:
        self._solid |= self._inside(x, y, width, height, yaw)

    def disc(self, x: float, y: float, radius: float) -> None:
        self._solid |= np.hypot(self._x - x, self._y - y) <= radius

    def grid(self) -> Grid:
        """As a laser would map it: surfaces are occupied, and what lies behind them is unknown."""
        surface = ndimage.binary_dilation(~self._solid, np.ones((3, 3)))
        cells = np.select([~self._solid, surface], [FREE, OCCUPIED], UNKNOWN).astype(np.int8)
        return Grid(cells, RESOLUTION, (-MARGIN, -MARGIN, 0.0))

    def _inside(self, x: float, y: float, width: float, height: float, yaw: float) -> Array:
        dx, dy, cos, sin = self._x - x, self._y - y, math.cos(yaw), math.sin(yaw)
        inside: Array = (abs(cos * dx + sin * dy) <= width / 2) & (abs(cos * dy - sin * dx) <= height / 2)
        return inside


def warehouse(restocked: float = 0.0, seed: int = 0) -> Grid:
    """30 x 20 m. `restocked` is the share of the racks' bays whose load differs from the map's."""
    hall = Drawing(30, 20)
    _draw_racks(hall, restocked, np.random.default_rng(seed))
    hall.box(22.5, 17.5, 0.2, 5)  # the office
    hall.box(24.2, 15.1, 3.6, 0.2)
    hall.box(28.7, 15.1, 2.6, 0.2)
    hall.box(24.4, 18.9, 2.2, 0.9)
    hall.box(29.5, 17.6, 0.8, 1.6)
    hall.box(29.0, 1.5, 2.0, 3.0)  # the plant room
    for x in (4.0, 9.0, 14.0):  # posts beside the loading doors
        hall.box(x, 0.25, 0.4, 0.5)
    for x, y in ((21.5, 4.0), (21.5, 11.0), (10.5, 3.6)):  # columns
        hall.disc(x, y, 0.25)
    for x, y in ((0.5, 0.5), (1.2, 0.45), (0.5, 1.2), (29.4, 12.6)):  # drums
        hall.disc(x, y, 0.3)
    pallets = (
        (6.3, 2.2, 0.1),
        (16.6, 1.4, 0.5),
        (18.2, 1.1, 0.0),
        (24.6, 2.4, 1.0),
        (27.6, 6.2, 1.6),
        (24.4, 12.2, 2.5),
    )
    for x, y, yaw in pallets:
        hall.box(x, y, 1.2, 0.8, yaw)
    hall.box(25.2, 8.4, 0.9, 3.4, -0.3)  # the packing table
    return hall.grid()


def _draw_racks(hall: Drawing, restocked: float, rng: np.random.Generator) -> None:
    """The rows are full and all alike, so the aisles between them are too."""
    for y in RACK_ROWS:
        for x in np.arange(3.0, 18.1, BAY):
            hall.box(x, y, 0.1, 1.2)
        for x in np.arange(3.0 + BAY / 2, 18.0, BAY):
            hall.box(x, y, BAY, 0.1)
            for side in (-1, 1):
                changed = rng.random() < restocked
                depth = rng.choice([0.0, 0.25, 0.75]) if changed else 0.5
                hall.box(x, y + side * depth / 2, rng.uniform(0.6, 1.2) if changed else 1.1, depth)


def room(width: float, height: float) -> Grid:
    """Bare walls, which look the same after half a turn."""
    return Drawing(width, height).grid()


def rearranged(grid: Grid, share: float, seed: int = 0) -> Grid:
    """Any map as it may be later: in that share of its square metres, what stood there is gone or juts out further."""
    rng = np.random.default_rng(seed)
    tile = max(1, round(1 / grid.resolution))
    rows, columns = (np.arange(size) // tile for size in grid.cells.shape)
    draw = rng.random((rows[-1] + 1, columns[-1] + 1), np.float32)[np.ix_(rows, columns)]
    occupied = grid.cells == OCCUPIED
    grown = ndimage.maximum_filter(occupied, 2 * round(0.2 / grid.resolution) + 1)
    cells = np.array(grid.cells)
    cells[occupied & (draw < share / 2)] = UNKNOWN  # beams pass, and the robot does not
    cells[grown & (share / 2 <= draw) & (draw < share)] = OCCUPIED
    return replace(grid, cells=cells)


def write_map(path: Path, grid: Grid) -> None:
    """Writes a Nav2 YAML file, and its PNG beside it."""
    image = path.with_suffix(".png")
    greys = np.select([grid.cells == OCCUPIED, grid.free()], [0, 254], UNKNOWN_GREY).astype(np.uint8)
    Image.fromarray(greys[::-1]).save(image)
    metadata = {"image": image.name, "mode": "trinary", "resolution": grid.resolution, "origin": list(grid.origin)}
    metadata |= {"negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.196}
    path.write_text(yaml.safe_dump(metadata, sort_keys=False, default_flow_style=None))


if __name__ == "__main__":
    write_map(Path(sys.argv[1], "warehouse.yaml"), warehouse())
