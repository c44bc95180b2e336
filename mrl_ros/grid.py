"""An occupancy grid."""

from dataclasses import dataclass

from mrl_ros.geometry import Array, Transform, from_planar

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
MAX_CELLS = 200_000_000


@dataclass(frozen=True, eq=False)
class Grid:
    cells: Array  # int8 [row, column] as Nav2 publishes them; row 0 is the image's bottom row
    resolution: float
    origin: tuple[float, float, float]  # x, y and yaw of the corner of cell [0, 0]
    unexplored: Array | None = None  # bool: cells that Nav2 reads as free though they were saved as unknown

    @property
    def T_map_grid(self) -> Transform:
        return from_planar(*self.origin)

    def free(self) -> Array:
        """Where the robot may be."""
        free: Array = self.cells == FREE
        return free if self.unexplored is None else free & ~self.unexplored
