"""A simulated robot's build, and how it follows a route."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.sim.camera import Camera, DepthCamera
from mrl_ros.sim.floor import Floor
from mrl_ros.sim.laser import Laser
from mrl_ros.sim.lidar import Lidar

SpatialSensor: TypeAlias = Lidar | Camera | DepthCamera
Sensor: TypeAlias = Laser | SpatialSensor

LOOKAHEAD = 8  # route points
ARRIVED = 0.15  # metres from a route's end
SIGHT_LINE = np.linspace(0, 1, 25)[1:, None, None]


@dataclass(frozen=True)
class Robot:
    lasers: tuple[Laser, ...] = (Laser(),)
    rate: float = 10.0  # scans a second
    radius: float = 0.25
    speed: float = 0.6  # m/s
    turn_rate: float = 1.0  # rad/s
    omnidirectional: bool = False  # it then slides along its route while turning at will
    odometry_noise: float = 0.02  # one sigma of the wheels' scale, and of the random drift over a metre or a radian
    spatial: tuple[SpatialSensor, ...] = ()  # these see a world's solids, where lasers see its plan
    imu: bool = False

    @classmethod
    def carrying(cls, *sensors: Sensor, **build: Any) -> "Robot":
        lasers = tuple(sensor for sensor in sensors if isinstance(sensor, Laser))
        return cls(lasers, spatial=tuple(sensor for sensor in sensors if not isinstance(sensor, Laser)), **build)

    @property
    def sensors(self) -> tuple[Sensor, ...]:
        """In the order of a step's frames."""
        return *self.lasers, *self.spatial


class Driver:
    """Wanders from one random place to the next. Poses are x, y and yaw in the map's frame."""

    def __init__(self, robot: Robot, floor: Floor, rng: np.random.Generator) -> None:
        self._robot, self._floor, self._rng = robot, floor, rng
        self._route: Array = np.empty((0, 2))
        self._spin = 0.0

    def advance(self, pose: Array) -> Array:
        """The pose one scan later."""
        position, robot = pose[:2], self._robot
        if len(self._route) == 0 or math.dist(position, self._route[-1]) < ARRIVED:
            self._route = self._floor.random_route(position, self._rng)
            self._spin = self._rng.uniform(-0.4, 0.4) * robot.turn_rate
        offset = self._target(position) - position
        bearing = math.atan2(offset[1], offset[0])
        stride = min(robot.speed / robot.rate, math.hypot(*offset))
        if robot.omnidirectional:
            turn, course, aimed = self._spin / robot.rate, bearing, True
        else:
            error, limit = math.remainder(bearing - pose[2], math.tau), robot.turn_rate / robot.rate
            turn, aimed = min(limit, max(-limit, error)), abs(error) <= limit
            course = pose[2] + turn
            stride *= max(0.0, math.cos(error)) ** 4

        moved = position + stride * np.array([math.cos(course), math.sin(course)])
        fitted, fits = self._floor.fits(np.array([position, moved]))
        if fitted and not fits:
            moved = position
            if aimed:  # grazing a corner, where turning would not help
                self._route = self._route[:0]
        return np.array([*moved, math.remainder(pose[2] + turn, math.tau)])

    def _target(self, position: Array) -> Array:
        """The farthest of the next route points that can be driven to in a straight line."""
        passed = np.hypot(*(self._route[: LOOKAHEAD + 1] - position).T).argmin()
        self._route = self._route[passed:]
        ahead = self._route[: LOOKAHEAD + 1]
        lines = position + SIGHT_LINE * (ahead - position)
        visible = np.flatnonzero(self._floor.fits(lines.reshape(-1, 2)).reshape(-1, len(ahead)).all(axis=0))
        target: Array = ahead[visible[-1] if len(visible) else 0]
        return target
