import math

import numpy as np
import pytest
from bag_helpers import MOUNT, drive, mount, scan, tf, wheels

from mrl_ros.geometry import from_row
from mrl_ros.messages.checkup import Checkup
from mrl_ros.settings import Settings

HEALTHY = drive(50, 55, wheels, scan)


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


FAULTS = {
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
