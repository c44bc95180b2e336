"""A laser and a camera in one map and one belief, on a simulated site whose aisles differ only in their paint."""

from dataclasses import replace

import numpy as np
import pytest
from driving import Drive, is_right, statuses

from mrl_ros.building.layers import build_layers
from mrl_ros.frames import CameraFrame
from mrl_ros.geometry import from_planar
from mrl_ros.results import Status
from mrl_ros.sim.camera import Camera
from mrl_ros.sim.laser import Laser
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.survey import mapping_drive
from mrl_ros.sim.worlds import identical_aisles
from mrl_ros.stored import BuildOptions, StoredMap, grid_layer

WORLD = identical_aisles()
FIRST_AISLE, THIRD_AISLE = from_planar(5, 1.7, 0.05), from_planar(5, 8.1, 0.05)


@pytest.fixture(scope="module")
def stored():
    drives = [mapping_drive(WORLD, Camera(), spacing=0.5, tour=np.array([(4, y, 0), (12, y, 0)])) for y in (1.6, 8.0)]
    return build_layers(drives, StoredMap({"grid": grid_layer(WORLD)}), BuildOptions())


def parked(stored, *sensors, start=THIRD_AISLE):
    return Drive(stored, start, world=WORLD, robot=Robot.carrying(*sensors, rate=5.0), parked=True)


def images(change):
    return lambda frame: replace(frame, image=change(frame.image)) if isinstance(frame, CameraFrame) else frame


def test_the_laser_alone_stays_ambiguous(stored):
    assert statuses(parked(stored, Laser()).run(3)) == {Status.AMBIGUOUS}


@pytest.mark.parametrize("sensors", [(Laser(), Camera()), (Camera(), Laser())])
def test_the_camera_settles_the_aisle_and_the_laser_gives_the_centimetres(stored, sensors):
    assert all(is_right(*each, metres=0.03, degrees=0.5) for each in parked(stored, *sensors).run(1.6)[3:])


def test_a_kidnapping_that_only_the_camera_can_see_is_noticed(stored):
    drive = parked(stored, Laser(), Camera())
    drive.run(1)
    drive.sim.kidnap(FIRST_AISLE)
    after = drive.run(2)[1:]  # the first is the laser's
    assert all(is_right(belief, truth) for belief, truth in after if belief.status is Status.LOCALIZED)
    assert is_right(*after[-1])


@pytest.mark.parametrize("change", [np.zeros_like, lambda image: image[::-1].copy()], ids=["dark", "strange"])
def test_the_laser_keeps_the_track_when_the_camera_knows_nothing(stored, change):
    drive = parked(stored, Laser(), Camera())
    drive.run(1)
    assert all(is_right(*each) for each in drive.run(3, frame=images(change)))


def test_two_kinds_of_sensor_may_share_a_frame_on_a_robot_without_odometry(stored):
    drive = parked(stored, Laser(), Camera())
    assert is_right(*drive.run(1.2, frame=lambda frame: replace(frame, frame_id="one"), odometry=lambda _: None)[-1])
