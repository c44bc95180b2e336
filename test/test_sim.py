import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.spatial import KDTree

from mrl_ros.geometry import from_planar, inverse, separation, to_planar
from mrl_ros.grid import OCCUPIED
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.playback import Playback
from mrl_ros.messages.sensors import frame_points
from mrl_ros.messages.trajectory import read_trajectory
from mrl_ros.settings import Settings
from mrl_ros.sim import worlds
from mrl_ros.sim.laser import Laser
from mrl_ros.sim.recording import write_bag
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.simulator import Simulator

EXACT = Laser(noise=0, dropout=0)
REAR = Laser("rear", "rear/scan", 90, math.pi, T_base_sensor=from_planar(-0.2, 0.1, 3) @ np.diag([1, -1, -1, 1]))


def walls(grid):
    centres = (np.argwhere(grid.cells == OCCUPIED)[:, ::-1] + 0.5) * grid.resolution
    return KDTree(centres @ grid.T_map_grid[:2, :2].T + grid.T_map_grid[:2, 3])


def test_ranges_in_a_room_and_to_a_person():
    laser = replace(EXACT, beams=4, range_max=6.0, T_base_sensor=np.eye(4))
    person = np.array([[1.0, 3.0, 0.25]])
    frame = laser.scan(worlds.room(10, 4), from_planar(1, 1.5, 0), np.random.default_rng(0), discs=person)
    assert frame.ranges == pytest.approx([1.025, 1.525, math.nan, 1.25], nan_ok=True)


@pytest.mark.parametrize("omnidirectional", [False, True])
def test_it_wanders_clear_of_walls_and_sees_them_under_any_origin(warehouse, omnidirectional):
    world = replace(warehouse, origin=(40.0, -7.0, 2.0))
    robot = Robot((EXACT, replace(REAR, noise=0)), omnidirectional=omnidirectional)
    steps, tree = list(Simulator(world, robot, seed=3).run(120)), walls(world)
    poses = np.array([step.T_map_base for step in steps])
    motions = np.array([to_planar(inverse(a) @ b) for a, b in pairwise(poses)])

    assert steps[-1].travelled > 40
    assert tree.query(poses[:, :2, 3])[0].min() >= robot.radius
    assert np.hypot(*motions[:, :2].T).max() <= robot.speed / robot.rate + 1e-9
    assert (np.abs(motions[:, 1]).max() > 0.02) == omnidirectional
    for step in steps[::100]:
        for frame in step.frames:
            points = frame_points(frame) @ step.T_map_base[:2, :3].T + step.T_map_base[:2, 3]
            assert tree.query(points)[0].max() < world.resolution


def test_a_seed_repeats_and_people_only_shorten_beams(warehouse):
    def last(**options):
        return list(Simulator(warehouse, Robot((EXACT,)), **options).run(10))[-1]

    busy, again, empty = last(seed=1, people=20), last(seed=1, people=20), last(seed=1)
    assert np.array_equal(busy.frames[0].ranges, again.frames[0].ranges, equal_nan=True)
    assert np.array_equal(busy.T_odom_base, again.T_odom_base)
    assert (busy.frames[0].ranges < empty.frames[0].ranges).any()
    assert not (busy.frames[0].ranges > empty.frames[0].ranges).any()
    assert not np.allclose(last(seed=2).T_map_base, empty.T_map_base)


def test_odometry_drifts_and_shows_neither_parking_nor_kidnapping(warehouse):
    sim = Simulator(warehouse, seed=4)
    T_map_odom, before = sim.T_map_base, list(sim.run(20))[-1]
    assert 0.01 < separation(T_map_odom @ before.T_odom_base, before.T_map_base)[0] < 2
    sim.parked = True
    sim.kidnap()
    after = sim.step()
    assert np.array_equal(after.T_odom_base, before.T_odom_base)
    assert separation(after.T_map_base, before.T_map_base)[0] >= 3


def test_it_drives_off_from_against_a_wall():
    sim = Simulator(worlds.room(6, 4), T_map_start=from_planar(0.1, 2, math.pi))
    assert list(sim.run(15))[-1].travelled > 2


@pytest.mark.parametrize("odometry", ["tf", "topic", "none"])
def test_a_bag_plays_back_what_was_simulated(warehouse, tmp_path, odometry):
    robot = Robot((Laser(), REAR))
    steps = list(Simulator(warehouse, robot).run(2))
    write_bag(tmp_path / "run.1", robot, steps, odometry)
    with Bag(tmp_path / "run.1") as bag:
        readings = list(Playback(bag, Settings()))
    simulated = [(step, frame) for step in steps for frame in step.frames]
    for (frame, T_odom_base), (step, original) in zip(readings, simulated, strict=True):
        assert (frame.stamp_ns, frame.frame_id) == (step.stamp_ns, original.frame_id)
        assert np.allclose(frame_points(frame), frame_points(original), atol=1e-4)
        assert T_odom_base is None if odometry == "none" else np.allclose(T_odom_base, step.T_odom_base)
    stamp, T_map_base = read_trajectory(tmp_path / "run.1.tum")[-1]
    assert stamp == steps[-1].stamp_ns
    assert T_map_base == pytest.approx(steps[-1].T_map_base, abs=1e-5)


def test_the_shipped_map_is_the_drawn_one(warehouse):
    drawn = worlds.warehouse()
    assert np.array_equal(warehouse.cells, drawn.cells)
    assert (warehouse.resolution, warehouse.origin) == (drawn.resolution, drawn.origin)


def test_changed_worlds_differ_in_part(warehouse):
    mapped = warehouse.cells == OCCUPIED
    for world in (worlds.warehouse(restocked=0.3), worlds.rearranged(warehouse, 0.3)):
        assert 0.6 < (world.cells[mapped] == OCCUPIED).mean() < 0.95
