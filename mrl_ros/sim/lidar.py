"""A simulated 3D LiDAR."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from mrl_ros.frames import LidarFrame
from mrl_ros.geometry import Array, Transform
from mrl_ros.sim.scene import World, lifted

BEAM_WIDTH = 0.003  # radians


@dataclass(frozen=True, eq=False)
class Lidar:
    """A sweep ends at the frame's stamp, as a Velodyne's does, so the points' times are negative."""

    frame_id: str = "lidar"
    topic: str = "points"
    rings: int = 32
    columns: int = 512
    field_of_view: float = math.tau
    elevations: tuple[float, float] = (math.radians(-22.5), math.radians(22.5))
    scattered: bool = False  # as a solid-state LiDAR, which fires at other places of its view in every sweep
    sweep: float = 0.1  # seconds
    range_min: float = 0.3
    range_max: float = 60.0
    noise: float = 0.015  # metres, one sigma
    dropout: float = 0.01  # share of beams that give no return
    T_base_sensor: Transform = field(default_factory=lambda: lifted(0.1, 0.0, 0.8))

    def scan(
        self,
        world: World,
        T_map_base: Transform,
        rng: np.random.Generator,
        stamp_ns: int = 0,
        discs: Array | None = None,
        twist: Array | None = None,
    ) -> LidarFrame:
        """`twist` is the base's true velocity, which skews the sweep."""
        times = np.linspace(-self.sweep, 0, self.columns + 1)[1:]
        directions = self._directions(rng)
        T_map_sensor = T_map_base @ _travel(np.zeros(6) if twist is None else twist, times) @ self.T_base_sensor
        hits = world.cast(T_map_sensor, directions, discs, BEAM_WIDTH)
        ranges = hits.distances + rng.normal(0, self.noise, hits.distances.shape)
        hit = (ranges >= self.range_min) & (ranges < self.range_max) & (rng.random(ranges.shape) >= self.dropout)
        return LidarFrame(
            stamp_ns,
            self.frame_id,
            self.T_base_sensor,
            points=(directions[hit] * ranges[hit, None]).astype(np.float32),
            times=np.repeat(times, hit.sum(axis=1)).astype(np.float32),
            intensity=100 * hits.colours[..., 0][hit],
        )

    def _directions(self, rng: np.random.Generator) -> Array:
        if self.scattered:
            across, up = rng.random((2, self.columns, self.rings))
        else:
            across, up = (np.arange(self.columns)[:, None] + 0.5) / self.columns, np.linspace(0, 1, self.rings)
        azimuth, elevation = (across - 0.5) * self.field_of_view, np.interp(up, (0, 1), self.elevations)
        parts = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)
        return np.stack(np.broadcast_arrays(*parts), axis=-1)


SOLID_STATE = Lidar(field_of_view=math.radians(70), elevations=(-0.6, 0.6), scattered=True, columns=320)


def _travel(twist: Array, times: Array) -> Transform:
    """Where the base is at each time, in its own frame at time 0."""
    shifts, turns = np.outer(times, twist[:3]), np.outer(times, twist[3:])
    T = np.tile(np.eye(4), (len(times), 1, 1))
    T[:, :3, :3] = Rotation.from_rotvec(turns).as_matrix()
    T[:, :3, 3] = shifts + np.cross(turns, shifts) / 2
    return T
