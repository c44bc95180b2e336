"""A simulated laser scanner. It shares no code with the localizer's model of one, so it can test that model."""

import math
from dataclasses import dataclass, field

import numpy as np

from mrl_ros.frames import LaserFrame
from mrl_ros.geometry import Array, Transform, from_planar, inverse
from mrl_ros.grid import OCCUPIED, Grid
from mrl_ros.jit import kernel


@dataclass(frozen=True, eq=False)
class Laser:
    frame_id: str = "laser"
    topic: str = "scan"
    beams: int = 360
    field_of_view: float = math.tau
    range_min: float = 0.1
    range_max: float = 12.0
    noise: float = 0.015  # metres, one sigma
    dropout: float = 0.01  # share of beams that give no return
    T_base_sensor: Transform = field(default_factory=lambda: from_planar(0.15, 0.0, 0.0))

    @property
    def angles(self) -> Array:
        return np.linspace(-self.field_of_view / 2, self.field_of_view / 2, self.beams, endpoint=False)

    def scan(
        self,
        world: Grid,
        T_map_base: Transform,
        rng: np.random.Generator,
        stamp_ns: int = 0,
        discs: Array | None = None,
    ) -> LaserFrame:
        """`discs` are obstacles that the world's grid does not hold, as rows of x, y and radius in the map's frame."""
        angles = self.angles
        T_map_sensor = T_map_base @ self.T_base_sensor
        T_grid_sensor = inverse(world.T_map_grid) @ T_map_sensor
        beams = np.array([np.cos(angles), np.sin(angles)])
        x, y = T_grid_sensor[:2, 3] / world.resolution
        ranges = _cast(world.cells, x, y, T_grid_sensor[:2, :2] @ beams / world.resolution, float(self.range_max))
        if discs is not None:
            _shorten_to_discs(ranges, T_map_sensor[0, 3], T_map_sensor[1, 3], T_map_sensor[:2, :2] @ beams, discs)
        ranges += rng.normal(0, self.noise, self.beams)
        missed = (ranges < self.range_min) | (ranges >= self.range_max) | (rng.random(self.beams) < self.dropout)
        ranges[missed] = np.nan
        return LaserFrame(stamp_ns, self.frame_id, self.T_base_sensor, angles, ranges)


@kernel
def _cast(cells: Array, x: float, y: float, directions: Array, limit: float) -> Array:
    """Walks each beam from cell to cell. It ends half way through the first occupied one, where a mapped wall is."""
    ranges = np.full(directions.shape[1], np.inf)
    for beam in range(len(ranges)):
        column, column_step, column_gap, next_column = crossings(x, directions[0, beam])
        row, row_step, row_gap, next_row = crossings(y, directions[1, beam])
        entered = 0.0
        while entered < limit:
            leaves = min(next_column, next_row)
            if 0 <= row < cells.shape[0] and 0 <= column < cells.shape[1] and cells[row, column] == OCCUPIED:
                ranges[beam] = (entered + leaves) / 2
                break
            if next_column < next_row:
                column, next_column = column + column_step, next_column + column_gap
            else:
                row, next_row = row + row_step, next_row + row_gap
            entered = leaves
    return ranges


@kernel
def crossings(start: float, rate: float) -> tuple[int, int, float, float]:
    """Along one axis: the first cell, the step to the next, the range between borders and the range to the first."""
    cell = math.floor(start)
    if rate == 0:
        return cell, 0, np.inf, np.inf
    return cell, 1 if rate > 0 else -1, 1 / abs(rate), (cell + (rate > 0) - start) / rate


@kernel
def _shorten_to_discs(ranges: Array, x: float, y: float, directions: Array, discs: Array) -> None:
    for disc in discs:
        dx, dy = disc[0] - x, disc[1] - y
        for beam in range(len(ranges)):
            along = dx * directions[0, beam] + dy * directions[1, beam]
            half_chord_squared = disc[2] ** 2 - (dx * dx + dy * dy - along * along)
            if along > 0 and half_chord_squared > 0:
                ranges[beam] = min(ranges[beam], along - math.sqrt(half_chord_squared))
