"""Draws a building, as a floor plan and as solids at once."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import ndimage

from mrl_ros.geometry import Array, from_planar
from mrl_ros.grid import FREE, OCCUPIED, UNKNOWN
from mrl_ros.sim.scene import DISTRICT, Solid, World, lifted

RESOLUTION = 0.05
MARGIN = 0.5  # unknown space around a drawn building
SLAB = 0.2  # the thickness of floors and outer walls


class Drawing:
    """A building with the inside corner of its walls at the map's origin. Lengths are in metres.

    What stands on the ground is in the plan too. A mapped wall runs through the middle of its cells, so each solid is
    half a cell slimmer all round than it is drawn, and all sensors agree on where it is.
    """

    def __init__(self, width: float, height: float, ceiling: float = 3.0) -> None:
        centres = (np.arange(round((size + 2 * MARGIN) / RESOLUTION)) + 0.5 for size in (width, height))
        self._x, self._y = np.meshgrid(*(axis * RESOLUTION - MARGIN for axis in centres), sparse=True)
        self._solid: Array = ~self._inside(width / 2, height / 2, width, height, 0.0)
        self._size, self._ceiling = (width, height), ceiling
        self.solids: list[Solid] = []
        for z in (0.0, ceiling + SLAB):
            self.slab(width / 2, height / 2, width + 2 * SLAB, height + 2 * SLAB, z)
        for x, length in _panels(width):
            for y in (-SLAB / 2, height + SLAB / 2):
                self._add(x, y, length + RESOLUTION, SLAB, 0.0, 0.0, ceiling)
        for y, length in _panels(height):
            for x in (-SLAB / 2, width + SLAB / 2):
                self._add(x, y, SLAB, length + RESOLUTION, 0.0, 0.0, ceiling)

    def box(
        self, x: float, y: float, width: float, height: float, yaw: float = 0.0, *, z: tuple[float, float] | None = None
    ) -> None:
        """`z` is its bottom and top; by default it reaches from the ground to the ceiling."""
        self._add(x, y, width, height, yaw, *z or (0.0, self._ceiling))
        if not z or z[0] == 0:
            self.fence_off(x, y, width, height, yaw)

    def disc(self, x: float, y: float, radius: float, *, z: tuple[float, float] | None = None) -> None:
        self._add(x, y, 2 * radius, 2 * radius, 0.0, *z or (0.0, self._ceiling), round=True)
        if not z or z[0] == 0:
            self._solid |= np.hypot(self._x - x, self._y - y) <= radius

    def slab(self, x: float, y: float, width: float, height: float, z: float, rise: float = 0.0) -> None:
        """A floor whose middle is at `z`. With a `rise` along x it is a ramp."""
        slope = math.atan2(rise, width)
        T_map_top = lifted(x, y, z)
        T_map_top[:3:2, :3:2] = from_planar(0, 0, slope)[:2, :2]
        size = math.hypot(width, rise), height, SLAB
        self.solids.append(Solid(T_map_top @ lifted(0, 0, -SLAB / 2), size, plain=True))

    def fence_off(self, x: float, y: float, width: float, height: float, yaw: float = 0.0) -> None:
        """Only in the plan."""
        self._solid |= self._inside(x, y, width, height, yaw)

    def grid(self, tour: Sequence[Sequence[float]] = ()) -> World:
        """As a laser would map it: surfaces are occupied, and what lies behind them is unknown.

        `tour` holds x, y and perhaps z of a mapping drive's corners. By default that is one round about the middle.
        """
        surface = ndimage.binary_dilation(~self._solid, np.ones((3, 3)))
        cells = np.select([~self._solid, surface], [FREE, OCCUPIED], UNKNOWN).astype(np.int8)
        corners = tour or np.multiply(self._size, [(1, 1), (3, 1), (3, 3), (1, 3), (1, 1)]) / 4
        return World(
            cells,
            RESOLUTION,
            (-MARGIN, -MARGIN, 0.0),
            solids=tuple(self.solids),
            T_grid_drawn=from_planar(MARGIN, MARGIN, 0.0),
            waypoints=np.array([(*corner, 0.0)[:3] for corner in corners]),
        )

    def _add(
        self, x: float, y: float, width: float, height: float, yaw: float, bottom: float, top: float, **kind: bool
    ) -> None:
        if min(width, height) > RESOLUTION:
            size = width - RESOLUTION, height - RESOLUTION, top - bottom
            self.solids.append(Solid(lifted(x, y, (bottom + top) / 2, yaw), size, **kind))

    def _inside(self, x: float, y: float, width: float, height: float, yaw: float) -> Array:
        dx, dy, cos, sin = self._x - x, self._y - y, math.cos(yaw), math.sin(yaw)
        inside: Array = (abs(cos * dx + sin * dy) <= width / 2) & (abs(cos * dy - sin * dx) <= height / 2)
        return inside


def _panels(length: float) -> list[tuple[float, float]]:
    """The middle and the length of each piece of a wall, so that it is not of one colour all along."""
    ends = np.linspace(-SLAB, length + SLAB, math.ceil(length / DISTRICT) + 1)
    return [((start + end) / 2, end - start) for start, end in pairwise(ends)]
