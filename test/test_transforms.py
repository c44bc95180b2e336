import math
import tracemalloc

import numpy as np
import pytest
from bag_helpers import MOUNT, drive, mount, ns, odom, tf, wheels
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from mrl_ros.geometry import from_planar, from_row, inverse
from mrl_ros.messages.transforms import MAX_FRAMES, DisconnectedError, OutOfTimeError, TransformBuffer


def filled(*records, buffer=None):
    buffer = buffer or TransformBuffer()
    for topic, _, _, message in records:
        if topic == "/odom":
            buffer.add_odometry(message)
        else:
            buffer.add(message, static=topic == "/tf_static")
    return buffer


def x_at(buffer, seconds):
    return buffer.lookup("odom", "base_link", ns(seconds), moving_in="odom")[0, 3]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(seed=st.integers(0, 2**32), count=st.integers(2, 8), time=st.floats(0, 0.8))
def test_any_tree_in_any_order_agrees_with_scipy(seed, count, time):
    rng, times = np.random.default_rng(seed), [0, 0.3, 0.8]
    records, T_root_frame = [], [np.eye(4)]
    for child in range(1, count):
        parent, rows = rng.integers(child), rng.normal(size=(3, 7))
        if rng.random() < 0.4:
            records.append(tf(99, f"/{parent}", f"{child}", from_row(rows[0]), "/tf_static"))
            row = rows[0]
        else:
            records += [tf(at, f"{parent}", f"/{child}", from_row(row)) for at, row in zip(times, rows, strict=True)]
            turn = Slerp(times, Rotation.from_quat(rows[:, 3:]))(time).as_quat()
            row = [*(np.interp(time, times, axis) for axis in rows[:, :3].T), *turn]
        T_root_frame.append(T_root_frame[parent] @ from_row(row))
    buffer = filled(*(records[index] for index in rng.permutation(len(records))))
    for target, source in rng.integers(count, size=(5, 2)):
        expected = inverse(T_root_frame[target]) @ T_root_frame[source]
        assert buffer.lookup(f"{target}", f"{source}", ns(time)) == pytest.approx(expected, abs=1e-6)


def test_it_never_extrapolates_and_tells_the_offset():
    buffer = filled(wheels(10), wheels(11))
    with pytest.raises(OutOfTimeError, match=r"2\.000 s after the newest transform 'odom' -> 'base_link'"):
        x_at(buffer, 13)
    with pytest.raises(OutOfTimeError, match=r"0\.500 s before the oldest"):
        x_at(buffer, 9.5)
    with pytest.raises(DisconnectedError, match="'laser' to 'odom'"):
        buffer.lookup("odom", "laser", ns(10))
    assert buffer.lookup("odom", "base_link", None)[0, 3] == 11


def test_an_unchanging_transform_on_tf_is_static_unless_it_is_the_odometry():
    buffer = filled(mount(1, topic="/tf"), wheels(1))
    assert buffer.lookup("base_link", "laser", ns(500), moving_in="odom") == pytest.approx(MOUNT)
    with pytest.raises(OutOfTimeError):
        x_at(buffer, 500)


def test_a_new_static_transform_replaces_the_old():
    assert filled(mount(5, T=np.eye(4)), mount(0)).lookup("base_link", "laser", ns(5)) == pytest.approx(MOUNT)


def test_a_recorded_map_to_odom_plays_no_part():
    stale = [tf(seconds, "map", "odom", from_planar(seconds, 5, 1)) for seconds in (500, 1)]
    assert x_at(filled(wheels(10), *stale, wheels(11)), 10.5) == pytest.approx(10.5)


def test_odometry_messages_fill_in_only_where_tf_lacks_the_link():
    buffer = filled(odom(1, y=7), odom(2, y=7), tf(0, "base_footprint", "base_link", MOUNT, "/tf_static"))
    assert buffer.lookup("odom", "base_footprint", ns(1.5)) == pytest.approx(from_planar(1.5, 7, 0) @ inverse(MOUNT))
    filled(*(tf(t, "odom", "base_footprint", from_planar(t, 0, 0)) for t in (1, 2)), buffer=buffer)
    assert buffer.lookup("odom", "base_footprint", ns(1.5)) == pytest.approx(from_planar(1.5, 0, 0))


def test_odometry_without_a_child_frame_is_the_robots():
    assert x_at(filled(odom(1, child=""), odom(2, child="")), 1.25) == pytest.approx(1.25)


def test_time_jumping_back_clears_the_motion_and_keeps_the_mounting():
    buffer = filled(mount(), *drive(10, 15, wheels), tf(11, "odom", "base_link", np.eye(4)))
    assert x_at(buffer, 11) == 0
    with pytest.raises(OutOfTimeError):
        x_at(buffer, 12)
    assert buffer.lookup("odom", "laser", ns(11)) == pytest.approx(MOUNT)


def test_transforms_that_are_not_numbers_are_left_out():
    broken = [wheels(1.2), wheels(1.4)]
    broken[0].message.transforms[0].transform.translation.y = math.nan
    broken[1].message.transforms[0].transform.rotation.w = 0.0
    buffer = filled(wheels(1), *broken, wheels(2))
    assert buffer.lookup("odom", "base_link", ns(1.3)) == pytest.approx(from_planar(1.3, 0, 0))
    assert buffer.invalid_links == {("odom", "base_link")}


def test_a_loop_in_the_tree_does_not_hang():
    buffer = filled(tf(1, "a", "b", MOUNT), tf(1, "b", "a", MOUNT), tf(1, "c", "c", MOUNT))
    with pytest.raises(DisconnectedError):
        buffer.lookup("c", "a", ns(1))


def test_memory_stays_flat_with_endless_time_and_new_frames():
    buffer = filled(mount())

    def used_after(start, stop):
        for second in range(start, stop):
            filled(wheels(second), tf(second, "laser", f"object{second}", MOUNT), buffer=buffer)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        full, later = used_after(0, MAX_FRAMES + 50), used_after(MAX_FRAMES + 50, MAX_FRAMES + 450)
    finally:
        tracemalloc.stop()
    assert later < 1.1 * full
    assert buffer.lookup("base_link", "laser", 0) == pytest.approx(MOUNT)
