import array
import math

import numpy as np
import pytest
from bag_helpers import MOUNT, ns, scan
from hypothesis import given, settings
from hypothesis import strategies as st

from mrl_ros.errors import InputError
from mrl_ros.messages.sensors import decode_scan, frame_points


def decoded(T_base_sensor=MOUNT, **fields):
    return decode_scan(scan(12.5, "/laser", **fields).message, T_base_sensor)


@settings(derandomize=True, deadline=None)
@given(
    ranges=st.lists(st.floats(width=32), min_size=1, max_size=50),
    limits=st.tuples(st.floats(width=32), st.floats(width=32)),
    start=st.floats(-7, 7),
    step=st.floats(0.001, 0.1) | st.floats(-0.1, -0.001),
)
def test_any_scan_gives_finite_hits_at_its_own_angles(ranges, limits, start, step):
    near, far = limits
    frame = decoded(ranges=ranges, range_min=near, range_max=far, angle_min=start, angle_increment=step)
    assert frame.angles == pytest.approx([start + step * beam for beam in range(len(ranges))])
    assert frame.ranges.dtype == frame.angles.dtype == np.float64
    for given_range, kept in zip(ranges, frame.ranges, strict=True):
        assert math.isnan(kept) or (kept == given_range and 0 < kept < math.inf)
        if 0 <= near < far:
            assert math.isnan(kept) != (given_range > 0 and near <= given_range < far)


@pytest.mark.parametrize("no_return", [0.0, -1.0, math.nan, math.inf, -math.inf, 0.05, 12.0, 13.0])
def test_every_way_to_say_no_return(no_return):
    frame = decoded(ranges=[0.1, no_return, 11.5], range_min=0.1, range_max=12.0)
    assert frame.ranges == pytest.approx([0.1, math.nan, 11.5], nan_ok=True)
    assert (frame.stamp_ns, frame.frame_id) == (ns(12.5), "laser")


def test_limits_left_at_zero_are_no_limits():
    assert decoded(ranges=[0, 50], range_min=0.0, range_max=0.0).ranges == pytest.approx([math.nan, 50], nan_ok=True)


def test_the_array_type_of_rclpy():
    message = scan(1).message
    message.ranges = array.array("f", [1, 2])
    assert decode_scan(message, MOUNT).ranges.tolist() == [1, 2]


@pytest.mark.parametrize(
    "fields",
    [
        {"ranges": []},
        {"angle_increment": 0.0},
        {"angle_increment": 1.0},
        {"angle_increment": math.nan},
        {"angle_min": math.inf},
    ],
)
def test_malformed_scans_are_refused(fields):
    with pytest.raises(InputError):
        decoded(**fields)


def test_an_upside_down_laser_sweeps_the_other_way():
    frame = decoded(np.diag([1.0, -1, -1, 1]), ranges=[1, math.inf, 2], angle_min=0.0, angle_increment=math.pi / 4)
    assert frame_points(frame) == pytest.approx(np.array([[1, 0, 0], [0, -2, 0]]))
