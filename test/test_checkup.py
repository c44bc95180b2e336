import math

import numpy as np
import pytest
from bag_helpers import GREY, MOUNT, cloud, drive, image, imu, info, mount, scan, tf, wheels

from mrl_ros.geometry import from_row
from mrl_ros.messages.cameras import T_BODY_OPTICAL
from mrl_ros.messages.checkup import Checkup
from mrl_ros.settings import Settings

HEALTHY = drive(50, 55, wheels, scan)
CAMERA = [mount(child="optical", T=T_BODY_OPTICAL), info()]


def examined(records):
    checkup = Checkup(Settings())
    for record in records:
        checkup.observe(*record)
    return checkup


def test_a_healthy_robot_with_its_laser_upside_down():
    checkup = examined([mount(T=MOUNT @ np.diag([1, -1, -1, 1])), *HEALTHY, scan(55.2)])
    assert checkup.findings() == []
    assert checkup.facts() == [
        "Sensor 'laser': /scan, 51 messages at 10.0 Hz, 40 points each, "
        "at x 0.20 m, y 0.10 m, yaw 29 degrees, upside down",
        "Odometry: /tf, 50 messages at 10.0 Hz",
    ]


def test_a_healthy_robot_with_a_camera_its_depth_and_an_imu():
    def depth(seconds):
        return image(seconds, GREY.astype("u2"), "16UC1", "/camera/depth/image_raw")

    checkup = examined([*CAMERA, mount(child="imu"), *drive(50, 55, wheels, imu, image, depth)])
    assert checkup.findings() == []
    colour, depths, inertia, _ = checkup.facts()
    assert "/camera/image_raw, 50 messages at 10.0 Hz, 64 x 48 (camera), focal length 50, no distortion" in colour
    assert colour.endswith("looking at yaw 0 and 0 degrees up")
    assert "64 x 48 (depth)" in depths
    assert inertia == "IMU: /imu, 50 messages at 10.0 Hz"


def test_a_camera_s_fault_does_not_block_a_laser_robot():
    (finding,) = examined([mount(), CAMERA[0], *drive(50, 55, wheels, scan, image)]).findings()
    assert (finding.key, finding.blocking) == ("calibration:/camera/image_raw", False)


FAULTS = {
    "calibration:/camera/image_raw": (True, [CAMERA[0], *drive(50, 55, wheels, image)]),
    "blank:optical": (True, [*CAMERA, *drive(50, 55, wheels, lambda t: image(t, 0 * GREY))]),
    "optical:eye": (False, [mount(child="eye"), info(), *drive(50, 55, wheels, lambda t: image(t, frame_id="eye"))]),
    "world:/points": (True, drive(50, 55, wheels, lambda t: cloud(t, frame_id="odom"))),
    "times:lidar": (False, [mount(child="lidar"), *drive(50, 55, wheels, cloud)]),
    "lean": (False, [*CAMERA, *drive(50, 55, wheels, lambda t: imu(t, frame_id="optical"), image)]),
    "sensor": (True, [mount(), *drive(50, 55, wheels)]),
    "mounting:laser": (True, HEALTHY),
    "odometry": (False, [mount(), *drive(50, 55, scan)]),
    "static_odometry": (True, [mount(), wheels(0, topic="/tf_static"), *drive(50, 55, scan)]),
    "time:laser": (True, [mount(), *drive(50, 55, wheels, lambda t: scan(t + 100, arrival=t))]),
    "skew:laser": (True, [mount(), *drive(40, 50, wheels), *drive(50, 55, wheels, lambda t: scan(t - 3, arrival=t))]),
    "clock:laser": (False, [mount(), *(record._replace(time_ns=10**18) for record in HEALTHY)]),
    "stamps:laser": (True, [mount(), *drive(50, 55, wheels, lambda t: scan(0, arrival=t))]),
    "rate:laser": (False, [mount(), *(make(t) for t in range(50, 55) for make in (wheels, scan))]),
    "gaps:laser": (False, [mount(), *HEALTHY, *drive(58, 59, wheels, scan)]),
    "points:laser": (True, [mount(), *drive(50, 55, wheels, lambda t: scan(t, range_max=1.0))]),
    "malformed:laser": (False, [mount(), *HEALTHY, scan(54.9, ranges=[])]),
    "tilt:laser": (False, [mount(T=from_row([0, 0, 0, 0, math.sin(0.2), 0, math.cos(0.2)])), *HEALTHY]),
    "parents:base_link": (False, [mount(), tf(49, "base_footprint", "base_link", MOUNT), *HEALTHY]),
    "jump": (False, [mount(), *HEALTHY, *HEALTHY]),
}


@pytest.mark.parametrize("key", FAULTS)
def test_each_fault_is_found(key):
    blocking, records = FAULTS[key]
    found = {finding.key: finding.blocking for finding in examined(records).findings()}
    assert found[key] == blocking
    assert any(found.values()) == blocking
