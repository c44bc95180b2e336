"""Clouds with scans whose poses are known: recorded trials (see trial_folder.py), and simulated buildings."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from trial_folder import Answers, milliseconds

from mrl_ros.clouds.files import read_cloud
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.playback import Playback
from mrl_ros.settings import Settings
from mrl_ros.sim import worlds
from mrl_ros.sim.drawing import SLAB, Drawing
from mrl_ros.sim.lidar import SOLID_STATE, Lidar
from mrl_ros.sim.paths import along
from mrl_ros.sim.scene import lifted
from mrl_ros.stored import StoredLayer, point_layer

SENSORS = {
    "16 rings": Lidar(rings=16, elevations=np.radians((-15, 15)), noise=0.02),
    "dome": Lidar(rings=16, elevations=np.radians((-7, 52)), scattered=True, noise=0.02),
    "70 degrees": replace(SOLID_STATE, rings=16),
}
SCANS = 60


class Site(NamedTuple):
    name: str
    cloud: StoredLayer
    scans: list  # of a frame and its T_map_base, which is None for a scan from elsewhere
    right: tuple = (0.3, 3)  # metres and degrees
    wrong: tuple = (1.0, 10)


def recorded(trial):
    trial = Path(trial)
    answers = Answers(trial / "locate")
    with Bag(trial / "locate") as bag:
        frames = [reading.frame for reading in Playback(bag, Settings(), use_odometry=False)]
    scans = [(frame, answers.poses.get(milliseconds(frame.stamp_ns))) for frame in frames]
    return Site(trial.name, read_cloud(trial / "map.pcd"), scans, answers.right, answers.wrong)


def simulated(seed):
    """Each building has changed since it was mapped, and has people in it. Some of the scans are from others."""
    buildings = {
        "offices": (offices(seed), offices(seed, moved=0.2)),
        "warehouse": (worlds.warehouse(), worlds.warehouse(0.3, seed)),
        "two storeys": (worlds.two_storeys(), worlds.two_storeys()),
    }
    for name, (mapped, today) in buildings.items():
        others = [pair[0] for other, pair in buildings.items() if other != name] + [offices(seed + 1000)]
        for model, sensor in SENSORS.items():
            rng = np.random.default_rng(seed)
            scans = _scans(today, sensor, SCANS, rng)
            scans += [(frame, None) for other in others for frame, _ in _scans(other, sensor, SCANS // 4, rng)]
            yield Site(
                f"{name}, {model}", _mapped(mapped, SENSORS["dome"] if sensor.field_of_view < 3 else sensor, rng), scans
            )


def offices(seed, moved=0.0):
    """Two storeys with one plan: furnished rooms on both sides of a corridor. The tour enters every room."""
    rng, later = np.random.default_rng(seed), np.random.default_rng(seed + 1)
    walls = np.cumsum([0, *rng.choice([3.0, 4.0, 6.0], 7)])
    depth, hall, ceiling = rng.uniform(4, 5.5), rng.uniform(1.7, 2.4), rng.uniform(2.5, 3.0)
    length, middle, tour = walls[-1], depth + hall / 2, []
    house = Drawing(length, 2 * middle, ceiling=2 * ceiling + SLAB)
    house.slab(length / 2, middle, length, 2 * middle, ceiling + SLAB)
    for floor, way in ((0.0, 1), (ceiling + SLAB, -1)):
        for left, right in list(pairwise(walls))[::way]:
            door, full = left + 1.0, (floor, floor + ceiling)
            for side in (-1, 1):
                front, inside = middle + side * hall / 2, middle + side * (hall + depth) / 2
                house.box(left + 0.25, front, 0.6, 0.17, z=full)
                house.box((door + 0.45 + right) / 2, front, right - door - 0.45, 0.17, z=full)
                house.box(door, front, 1.0, 0.17, z=(floor + 2.05, full[1]))
                house.box(right, inside, 0.17, depth, z=full)
                for _ in range(int(right - left) + 1):
                    where, size, elsewhere = (
                        rng.random(2),
                        rng.uniform((0.4, 0.4, 0.5), (1.5, 0.8, 2.0)),
                        later.random(3),
                    )
                    x, y = elsewhere[:2] if elsewhere[2] < moved else where
                    x, y = door + 1.2 + x * (right - door - 1.5), inside + side * (y - 0.5) * (depth - 0.7)
                    house.box(x, y, *size[:2], z=(floor, floor + size[2]))
                tour += [(door, middle, floor), (door, inside + side, floor), (door, middle, floor)]
    return house.grid(tour)


def _poses(world, spacing):
    """Along the tour, but not where it passes from one storey straight up to the next."""
    return [T for T in along(world.tour, spacing) if T[2, 2] > 0.9]


def _mapped(world, sensor, rng):
    """Its poses err by a centimetre or two, as a SLAM run's do."""
    parts = []
    for T_map_base in _poses(world, 0.7):
        T = T_map_base @ lifted(*rng.normal(0, (0.015, 0.015, 0.01, 0.002))) @ sensor.T_base_sensor
        parts.append(sensor.scan(world, T_map_base, rng).points[rng.integers(3) :: 3] @ T[:3, :3].T + T[:3, 3])
    return point_layer(np.vstack(parts))


def _scans(world, sensor, count, rng):
    poses, scans = _poses(world, 0.2), []
    for index in rng.choice(len(poses), count):
        T = poses[index] @ lifted(*rng.uniform(-0.2, 0.2, 2), 0, rng.uniform(-np.pi, np.pi))
        away = rng.uniform(1, 5, 3) * np.exp(2j * np.pi * rng.random(3))
        people = np.column_stack([T[0, 3] + away.real, T[1, 3] + away.imag, np.full(3, 0.22)])
        scans.append((sensor.scan(world, T, rng, index, people), T))
    return scans
