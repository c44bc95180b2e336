import numpy as np
import pytest
from bag_helpers import POINTS, cloud, ns

from mrl_ros.errors import InputError
from mrl_ros.messages.point_clouds import decode_cloud

STAMP = 1_700_000_000.25
SWEEP = np.linspace(0, 0.1, 60)
XYZ = np.random.default_rng(1).uniform(1, 30, (60, 3)).round()


def points(axis="<f4", **more):
    """With gaps between the fields, as drivers leave."""
    columns = {name: XYZ[:, index].astype(axis) for index, name in enumerate("xyz")} | more
    formats, offsets = [column.dtype for column in columns.values()], [9 * index for index in range(len(columns))]
    records = np.zeros(60, {"names": list(columns), "formats": formats, "offsets": offsets, "itemsize": 51})
    for name, column in columns.items():
        records[name] = column
    return records


def decoded(records, stamp=STAMP, **options):
    return decode_cloud(cloud(stamp, records, **options).message, np.eye(4))


@pytest.mark.parametrize("axis", ["<f4", ">f4", "<f8", "<i2", ">i4"])
def test_any_layout_gives_the_same_points(axis):
    frame = decoded(points(axis, intensity=np.arange(60, dtype=np.uint8)).reshape(4, 15), padding=7)
    assert (frame.stamp_ns, frame.frame_id, frame.times) == (ns(STAMP), "lidar", None)
    assert (frame.points.dtype, frame.intensity.dtype) == (np.float32, np.float32)
    assert np.array_equal(frame.points, XYZ)
    assert frame.intensity.tolist() == list(range(60))


def test_points_without_a_return_go_with_their_times_and_intensities():
    records = points(time=SWEEP.astype("f4"), intensity=np.arange(60, dtype="f4"))
    records["x"][0], records["y"][1], records["z"][2], records[3] = np.nan, np.inf, -np.inf, (0, 0, 0, 7e9, 0)
    frame = decoded(records)
    assert np.array_equal(frame.points, XYZ[4:])
    assert frame.times == pytest.approx(SWEEP[4:])
    assert frame.intensity[0] == 4


@pytest.mark.parametrize(
    ("stamp", "field", "expected"),
    [
        pytest.param(STAMP, {"t": (SWEEP * 1e9).astype("u4")}, SWEEP, id="Ouster"),
        pytest.param(STAMP, {"t": (SWEEP * 1e7).astype("u4")}, SWEEP / 100, id="a part of a sweep"),
        pytest.param(STAMP, {"time": (SWEEP - 0.1).astype("f4")}, SWEEP - 0.1, id="Velodyne, stamped at the end"),
        pytest.param(STAMP, {"timestamp": (STAMP + SWEEP) * 1e9}, SWEEP, id="Livox"),
        pytest.param(STAMP, {"timestamp": STAMP + SWEEP}, SWEEP, id="Hesai"),
        pytest.param(STAMP, {"timestamp": STAMP - SWEEP}, -SWEEP, id="RoboSense"),
        pytest.param(STAMP, {"time": (SWEEP * 1e3).astype("f4")}, SWEEP, id="milliseconds"),
        pytest.param(12.5, {"timestamp": 12.5 + SWEEP}, SWEEP, id="a simulator's young clock"),
        pytest.param(STAMP, {"timestamp": 812 + SWEEP}, SWEEP - 0.05, id="the sensor's own clock"),
    ],
)
def test_point_times_become_seconds_after_the_stamp(stamp, field, expected):
    assert decoded(points(**field), stamp).times == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("times", [np.zeros(60), np.full(60, np.nan), (STAMP + 2000 * SWEEP).astype("f4")])
def test_times_that_say_nothing_are_none(times):
    assert decoded(points(time=times)).times is None


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"width": 0}, "no points"),
        ({"width": 51}, "too few for 51 x 1 points"),
        ({"point_step": 8}, "field z lies outside"),
        ({"fields": []}, "no x, y and z"),
    ],
)
def test_a_malformed_cloud_names_its_fault(change, cause):
    message = cloud(1, POINTS).message
    for name, value in change.items():
        setattr(message, name, value)
    with pytest.raises(InputError, match=cause):
        decode_cloud(message, np.eye(4))


@pytest.mark.parametrize(
    ("times", "stray"), [((SWEEP * 1e9).astype("u4"), 3_604_361_924), (STAMP + SWEEP, 0), (SWEEP.astype("f4"), 7)]
)
def test_a_stray_time_does_not_spoil_the_others(times, stray):
    records = points(t=times)
    records["t"][20] = stray
    assert decoded(records).times == pytest.approx(np.where(np.arange(60) == 20, 0.05, SWEEP), abs=4e-3)
