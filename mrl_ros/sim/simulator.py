"""The simulated robot in its world, one scan period at a time."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mrl_ros.frames import SECOND, LaserFrame
from mrl_ros.geometry import Array, Transform, from_planar, inverse, to_planar
from mrl_ros.grid import Grid
from mrl_ros.sim.floor import Floor
from mrl_ros.sim.people import People
from mrl_ros.sim.robot import Driver, Robot

START_NS = 1_000 * SECOND


@dataclass(frozen=True, eq=False)
class Step:
    stamp_ns: int
    frames: tuple[LaserFrame, ...]  # one for each laser
    T_odom_base: Transform  # with drift
    T_map_base: Transform  # the truth
    travelled: float  # metres since the start


class Simulator:
    """The same seed and the same calls give the same steps. `parked` and `stamp_ns` may be set between steps.

    `world` is what the lasers see, and need not be the map that the localizer is given.
    """

    def __init__(
        self,
        world: Grid,
        robot: Robot | None = None,
        *,
        seed: int = 0,
        people: int = 0,
        T_map_start: Transform | None = None,
        start_ns: int = START_NS,
    ) -> None:
        self.robot = robot or Robot()
        self.parked = False
        self.stamp_ns = start_ns
        self.T_odom_base: Transform = np.eye(4)
        self.travelled = 0.0
        # Separate streams, so that another laser or more people leave the route as it is.
        self._route_rng, self._laser_rng, self._wheel_rng, people_rng = np.random.default_rng(seed).spawn(4)
        self._people = People(people, people_rng)
        self._wheel_scale = 1 + self._wheel_rng.normal(0, self.robot.odometry_noise, 3)
        self.set_world(world)
        self._pose = self._random_pose() if T_map_start is None else to_planar(T_map_start)

    @property
    def T_map_base(self) -> Transform:
        return from_planar(*self._pose)

    def set_world(self, world: Grid) -> None:
        self.world, self.floor = world, Floor(world, self.robot.radius)
        self._driver = Driver(self.robot, self.floor, self._route_rng)

    def kidnap(self, T_map_base: Transform | None = None, *, min_distance: float = 3.0) -> None:
        """Carries the robot to a pose, or to a random one `min_distance` away if it can. Odometry shows nothing."""
        if T_map_base is not None:
            self._pose = to_planar(T_map_base)
        else:
            places = [self._random_pose() for _ in range(20)]
            self._pose = max(places, key=lambda place: min(math.dist(place[:2], self._pose[:2]), min_distance))
        self._driver = Driver(self.robot, self.floor, self._route_rng)

    def step(self) -> Step:
        self.stamp_ns += round(SECOND / self.robot.rate)
        if not self.parked:
            T_before_map = inverse(self.T_map_base)
            self._pose = self._driver.advance(self._pose)
            self._count_wheels(to_planar(T_before_map @ self.T_map_base))
        self._people.walk(self.floor, self._pose[:2], 1 / self.robot.rate)
        T_map_base, discs = self.T_map_base, self._people.discs
        frames = [
            laser.scan(self.world, T_map_base, self._laser_rng, self.stamp_ns, discs) for laser in self.robot.lasers
        ]
        return Step(self.stamp_ns, tuple(frames), self.T_odom_base, T_map_base, self.travelled)

    def run(self, seconds: float) -> Iterator[Step]:
        for _ in range(round(seconds * self.robot.rate)):
            yield self.step()

    def _random_pose(self) -> Array:
        return np.array([*self.floor.random_point(self._route_rng), self._route_rng.uniform(-math.pi, math.pi)])

    def _count_wheels(self, motion: Array) -> None:
        distance = math.hypot(*motion[:2])
        sideways = distance if self.robot.omnidirectional else distance / 10
        drift = self._wheel_rng.normal(
            0, self.robot.odometry_noise * np.sqrt([distance, sideways, distance + abs(motion[2])])
        )
        self.T_odom_base = self.T_odom_base @ from_planar(*(motion * self._wheel_scale + drift))
        self.travelled += distance
