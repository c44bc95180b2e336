"""People who walk about near the robot."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.sim.floor import Floor

RADIUS = 0.18
PERSONAL_SPACE = 0.7  # metres that they keep from the robot's centre
NEARBY = 10.0  # someone farther off is replaced, so that a large map is as busy as a small one


class People:
    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._positions = np.full((count, 2), 1e9)  # nowhere yet
        self._headings = rng.uniform(0, math.tau, count)
        self._speeds = rng.uniform(0.4, 1.3, count)

    @property
    def discs(self) -> Array:
        """x, y and radius of each, in the map's frame."""
        return np.column_stack((self._positions, np.full(len(self._positions), RADIUS)))

    def walk(self, floor: Floor, robot: Array, seconds: float) -> None:
        count = len(self._positions)
        if count == 0:
            return
        distance = np.hypot(*(self._positions - robot).T)
        gone = (distance > NEARBY) | (distance < PERSONAL_SPACE / 2)
        self._headings += self._rng.normal(0, 0.4 * math.sqrt(seconds), count)
        directions = np.column_stack((np.cos(self._headings), np.sin(self._headings)))
        wanted = self._positions + (self._speeds * seconds)[:, None] * directions
        if gone.any():
            wanted[gone] = robot + self._rng.uniform(-0.7 * NEARBY, 0.7 * NEARBY, (gone.sum(), 2))
        allowed = floor.fits(wanted) & (np.hypot(*(wanted - robot).T) > np.minimum(distance, PERSONAL_SPACE))
        self._positions[allowed] = wanted[allowed]
        self._headings = np.where(allowed, self._headings, self._rng.uniform(0, math.tau, count))
