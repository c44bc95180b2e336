import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from mrl_ros.frames import CameraFrame, DepthFrame, LidarFrame
from mrl_ros.geometry import from_planar, inverse
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.playback import Playback
from mrl_ros.messages.sensors import frame_points
from mrl_ros.settings import Settings
from mrl_ros.sim import worlds
from mrl_ros.sim.camera import Camera, DepthCamera, stereo
from mrl_ros.sim.demo_robots import MAPPING_TOUR
from mrl_ros.sim.floor import Floor
from mrl_ros.sim.laser import Laser
from mrl_ros.sim.lidar import SOLID_STATE, Lidar
from mrl_ros.sim.paths import along
from mrl_ros.sim.recording import write_bag
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.scene import lifted
from mrl_ros.sim.simulator import Simulator
from mrl_ros.sim.survey import cloud, mapping_drive

EXACT = Lidar(noise=0, dropout=0, rings=16, columns=256)
SMALL = {"width": 160, "height": 120, "noise": 0}
ROOM_CORNERS = np.array([(-0.025, -0.025, 0), (8.025, 5.025, 3)])


@pytest.fixture(scope="module")
def hall():
    return worlds.warehouse()


def seen(sensor, world, T_map_base, **more):
    return sensor.scan(world, T_map_base, np.random.default_rng(0), **more)


def moved(points, T):
    return points @ T[:3, :3].T + T[:3, 3]


def off_the_room(points):
    return np.abs(points[:, None] - ROOM_CORNERS).min(axis=(1, 2))


def unprojected(frame):
    rows, columns = np.indices(frame.depth.shape).reshape(2, -1)
    return np.c_[columns, rows, np.ones_like(rows)] @ np.linalg.inv(frame.K).T * frame.depth.reshape(-1, 1)


@pytest.mark.parametrize("lidar", [EXACT, replace(SOLID_STATE, noise=0)])
def test_a_lidar_sees_the_room_under_any_origin(lidar):
    room, far = worlds.room(8, 5), replace(worlds.room(8, 5), origin=(5e5, 4e6, 2.0))
    T_room_base = from_planar(2, 1.5, 0.4)
    frame = seen(lidar, far, far.T_map_grid @ inverse(room.T_map_grid) @ T_room_base)
    assert len(frame.points) > 0.98 * lidar.rings * lidar.columns
    assert off_the_room(moved(frame.points, T_room_base @ frame.T_base_sensor)).max() < 1e-4
    assert np.ptp(np.arctan2(frame.points[:, 1], frame.points[:, 0])) == pytest.approx(lidar.field_of_view, rel=0.01)


def test_each_point_is_taken_from_where_the_robot_was_at_its_time():
    robot = Robot.carrying(EXACT, speed=2.0, odometry_noise=0)
    steps = list(Simulator(worlds.room(8, 5), robot).follow(np.array([(1, 1, 0), (5, 1, 0), (5, 4, 0)])))
    index = np.argmax([step.twist[5] for step in steps])
    before, step = steps[index - 1 : index + 1]
    frame, first = step.frames[0], step.frames[0].times < -0.099
    points = moved(frame.points, frame.T_base_sensor)
    assert off_the_room(moved(points[frame.times > -0.001], step.T_map_base)).max() < 0.02
    assert off_the_room(moved(points[first], before.T_map_base)).max() < 0.02
    assert off_the_room(moved(points[first], step.T_map_base)).max() > 0.2
    assert frame.twist == pytest.approx(step.twist)


def test_a_laser_and_a_lidar_share_the_warehouse_and_its_people(hall):
    T_base_sensor, person = lifted(0, 0, 0.3), np.array([[21.0, 6.0, 0.2]])
    flat = replace(EXACT, rings=1, columns=4000, elevations=(0, 0), T_base_sensor=T_base_sensor)
    laser = Laser(noise=0, dropout=0, T_base_sensor=T_base_sensor)
    scan, sweep = (seen(sensor, hall, from_planar(20, 5, 1), discs=person) for sensor in (laser, flat))
    gaps = KDTree(moved(sweep.points, T_base_sensor)).query(frame_points(scan))[0]
    assert np.median(gaps) < 0.012
    assert np.percentile(gaps, 95) < 0.05
    assert np.linalg.norm(sweep.points, axis=1).min() == pytest.approx(math.sqrt(2) - 0.2, abs=0.001)


def test_a_surface_looks_the_same_from_twice_as_far(hall):
    K = {"intrinsics": (110, 120, 75, 64), **SMALL}
    near, far = from_planar(26, 10.5, 0.1), from_planar(22.3, 9.8, 0)
    depth = seen(DepthCamera(**K), hall, far)
    close, distant = (seen(Camera(**K), hall, T).image.mean(axis=2) for T in (near, far))
    T_near_far = inverse(near @ depth.T_base_sensor) @ far @ depth.T_base_sensor
    u, v, z = (moved(unprojected(depth), T_near_far) @ depth.K.T).T
    shared = (z > 3) & (abs(u / z - 80) < 75) & (abs(v / z - 60) < 55)
    warped = ndimage.map_coordinates(ndimage.gaussian_filter(close, 0.7), np.array([v / z, u / z])[:, shared], order=1)
    assert shared.sum() > 1500
    assert np.corrcoef(warped, distant.ravel()[shared])[0, 1] > 0.95


def test_depth_is_along_the_optical_axis():
    T_map_base = from_planar(2, 1.5, 0.4)
    frame = seen(DepthCamera(**SMALL), worlds.room(8, 5), T_map_base)
    assert off_the_room(moved(unprojected(frame), T_map_base @ frame.T_base_sensor)).max() < 1e-4


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_distorted_lens_agrees_with_opencv(fisheye):
    cv2 = pytest.importorskip("cv2")
    frame = seen(
        DepthCamera(distortion=(-0.05, 0.01, 0, 0), fisheye=fisheye, **SMALL), worlds.room(8, 5), lifted(2, 2, 0)
    )
    on_the_floor = np.array([[[x, 1.0, 2.5] for x in (-1.5, 0.0, 1.2)]])
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    pixels = project(on_the_floor, np.zeros(3), np.zeros(3), frame.K, frame.distortion)[0].reshape(-1, 2)
    assert ndimage.map_coordinates(frame.depth, pixels.T[::-1], order=1) == pytest.approx(2.5, abs=0.01)


def test_identical_aisles_differ_only_to_a_camera():
    site = worlds.identical_aisles()
    twins = from_planar(8, 4.8, 0.2), from_planar(13, 11.2, 0.2 + math.pi)
    scans, sweeps, images = ([seen(sensor, site, T) for T in twins] for sensor in (Laser(), EXACT, Camera(**SMALL)))
    assert np.nanpercentile(abs(scans[0].ranges - scans[1].ranges), 99) < 1e-6
    assert np.percentile(abs(sweeps[0].points - sweeps[1].points), 99) < 1e-4
    assert abs(images[0].image.astype(int) - images[1].image).mean() > 20


@pytest.mark.parametrize(
    ("world", "tour"),
    [
        (worlds.warehouse, None),
        (worlds.warehouse, MAPPING_TOUR),
        (worlds.identical_aisles, None),
        (worlds.two_storeys, None),
    ],
)
def test_a_tour_touches_nothing_and_keeps_to_the_floor(world, tour):
    site = world()
    path = along(site.tour if tour is None else tour, 0.25)
    rays = np.array([(0, 0, -1), *((math.cos(a), math.sin(a), 0) for a in np.arange(0, math.tau, 0.2))])
    distances = site.cast(path @ lifted(0, 0, 0.5), np.tile(rays, (len(path), 1, 1))).distances
    assert distances[:, 0] == pytest.approx(0.5, abs=0.04)
    assert distances[:, 1:].min() > 0.3
    assert Floor(site, 0.25).fits(path[:40, :2, 3]).all()


def test_up_the_ramp_the_imu_tilts_and_the_wheels_stay_level():
    site = worlds.two_storeys()
    steps = list(Simulator(site, Robot.carrying(imu=True, speed=2.0)).follow(site.tour[4:8]))
    middle = steps[len(steps) // 2]
    assert middle.up == pytest.approx(np.array([0.2, 0, 1]) / math.hypot(0.2, 1), abs=0.015)
    assert steps[-1].T_map_base[2, 3] == pytest.approx(worlds.STOREY)
    assert steps[-1].T_odom_base[2, 3] == 0
    below, above = (seen(EXACT, site, lifted(12, 2.6, z)).points for z in (0, worlds.STOREY))
    assert 0.8 < (KDTree(below).query(above)[0] < 0.01).mean() < 0.99


def test_a_mapping_drive_and_a_cloud_repeat_for_a_seed():
    room, sensors = worlds.room(8, 5), (Lidar(rings=4), *stereo(Camera(width=32, height=24)), Laser())
    drive, again = (mapping_drive(room, *sensors, spacing=2.0) for _ in range(2))
    assert drive.sensors == {"laser", "lidar", "camera"}
    assert [drive.count(kind) for kind in (LidarFrame, CameraFrame, DepthFrame)] == [7, 14, 0]
    assert np.array_equal(drive.steps[-1].frames[-1].image, again.steps[-1].frames[-1].image)
    points = cloud(room, 0.2)
    assert len(points) > 2500
    assert off_the_room(points).max() < 0.08


@pytest.mark.parametrize("packed", [False, True])
def test_a_bag_holds_every_sensor(tmp_path, packed):
    pytest.importorskip("cv2")
    lens = {"intrinsics": (110, 120, 75, 64), "distortion": (-0.05, 0.01, 0, 0), "fisheye": packed, **SMALL}
    sensors = EXACT, Camera(compressed=packed, **lens), DepthCamera(millimetres=packed, range_max=3, **lens)
    robot, site = Robot.carrying(*sensors, imu=True, speed=2.0), worlds.two_storeys()
    steps = list(Simulator(site, robot).follow(np.array([(8, 12.5, 0.8), (10, 12.5, 1.2)])))[:5]
    write_bag(tmp_path / "ramp", robot, steps)
    with Bag(tmp_path / "ramp") as bag:
        readings = list(Playback(bag, Settings(), sensors=["lidar", "camera", "depth"]))
    assert len(readings) == 15
    played = {frame.sensor: frame for frame, _ in readings if frame.stamp_ns == steps[3].stamp_ns}
    sweep, image, depth = steps[3].frames
    for name in ("points", "times", "intensity", "up", "T_base_sensor"):
        assert getattr(played["lidar"], name) == pytest.approx(getattr(sweep, name), abs=0.01)
    assert played["camera"].T_base_sensor == pytest.approx(image.T_base_sensor)
    assert (played["camera"].K.tolist(), played["camera"].fisheye) == (image.K.tolist(), packed)
    assert abs(played["camera"].image.astype(int) - image.image).mean() <= 6 * packed
    assert np.allclose(played["depth"].depth, depth.depth, atol=0.0006, equal_nan=True)
