"""What the belief does for a LiDAR."""

from types import SimpleNamespace

import numpy as np
from driving import Drive, is_right

from mrl_ros.frames import SECOND, LidarFrame
from mrl_ros.geometry import from_planar
from mrl_ros.maps.prepared import Map
from mrl_ros.mcl.motion import Odometer
from mrl_ros.sim import survey, worlds
from mrl_ros.sim.lidar import Lidar
from mrl_ros.sim.robot import Robot
from mrl_ros.stored import StoredMap, point_layer


def test_a_clicked_pose_settles_the_aisle_in_a_cloud_on_a_hill():
    world = worlds.identical_aisles()
    points = survey.cloud(world)
    points[:, 2] += 50
    drive = Drive(StoredMap({"cloud": point_layer(points)}), world=world, robot=Robot.carrying(Lidar()), parked=True)
    truth = drive.sim.T_map_base.copy()
    drive.mcl.set_pose(truth @ from_planar(0.2, 0.1, 0.05), None)
    truth[2, 3] = 50
    assert is_right(drive.last(0.5), truth)


def test_a_robot_without_odometry_can_switch_from_a_cloud_to_a_grid():
    world = worlds.room(8, 6)
    cloud = StoredMap({"cloud": point_layer(survey.cloud(world))})
    drive = Drive(cloud, world=world, robot=Robot.carrying(Lidar()), parked=True)
    drive.last(odometry=lambda _: None)
    drive.mcl.set_map(Map(world))
    assert drive.last(odometry=lambda _: None).map_id == Map(world).id


def test_a_slide_along_an_axis_that_the_scans_cannot_measure_is_not_trusted():
    slid = from_planar(13, 0, 0), np.diag([80.0, 1e-4, 1e-4, 1e-4, 1e-4, 1e-4])
    view, odometer = SimpleNamespace(problem=None, motion_since=lambda *_: slid), Odometer()
    motions = [odometer.advance(LidarFrame(k * SECOND, "lidar", np.eye(4), None), view, None) for k in range(2)]
    assert motions[1].spread > 3
