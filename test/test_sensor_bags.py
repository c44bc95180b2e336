"""Bags of robots with LiDARs, cameras, IMUs and GNSS."""

import math

import numpy as np
import pytest
from bag_helpers import (
    GREY,
    POINTS,
    K,
    cloud,
    compressed,
    drive,
    fix,
    image,
    imu,
    info,
    mount,
    ns,
    scan,
    tf,
    wheels,
    write_ros1,
)
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mrl_ros.building.poses import Poses
from mrl_ros.building.recording import BagSurvey, Recording
from mrl_ros.errors import InputError
from mrl_ros.frames import LidarFrame
from mrl_ros.geometry import from_planar, from_row
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.cameras import T_BODY_OPTICAL
from mrl_ros.messages.playback import Playback
from mrl_ros.settings import Settings
from mrl_ros.sim.recording import write_records

UPSIDE_DOWN = from_row([0, 0, 0, 1, 0, 0, 0])
MOUNTS = [mount(), mount(child="lidar"), mount(child="optical", T=T_BODY_OPTICAL), mount(child="imu", T=UPSIDE_DOWN)]


@pytest.fixture
def opened(tmp_path):
    bags = []

    def write_and_open(*records):
        write_records(tmp_path / "bag", [*MOUNTS, *sorted(records, key=lambda record: record.time_ns)])
        bags.append(Bag(tmp_path / "bag").__enter__())
        return bags[0]

    yield write_and_open
    bags[0].__exit__()


def last_frame(bag, **settings):
    return list(Playback(bag, Settings(**settings)))[-1].frame


def test_the_map_s_sensors_are_used_and_a_stand_in_only_without_them(opened):
    bag = opened(scan(1), cloud(1), cloud(2), image(1), info())
    assert Playback(bag, Settings()).counts == {"laser": 1, "lidar": 2, "camera": 1}
    assert Playback(bag, Settings(), sensors=["laser"], stand_ins=["lidar"]).sensors == {"laser"}
    assert Playback(bag, Settings(), ["points"], sensors=["laser"], stand_ins=["lidar"]).sensors == {"lidar"}
    assert Playback(bag, Settings(), sensors=["depth"], stand_ins=["lidar"]).sensors == {"lidar"}
    assert [reading.frame.sensor for reading in Playback(bag, Settings()).only("camera")] == ["camera"]
    with pytest.raises(InputError, match=r"serves a laser, and cannot use /points \(lidar\)"):
        Playback(bag, Settings(), ["points"], sensors=["laser"])


def test_a_bag_that_the_map_cannot_serve_says_so(opened):
    with pytest.raises(InputError, match=r"serves a laser or lidar, and cannot use /camera/image_raw \(camera\)"):
        Playback(opened(image(1)), Settings(), sensors=["laser"], stand_ins=["lidar"])


def test_what_other_nodes_make_is_no_sensor(opened):
    made = ["/local_costmap/clearing_endpoints", "/cloud_registered_body", "/kiss/frame", "/camera/depth/color/points"]
    made += ["/front_radar/points", "/mobile_base/sensors/bumper_pointcloud"]
    pictures = ["/mrl/match_image", "/camera/image_rect", "/camera/image_annotated", "/ouster/signal_image"]
    bag = opened(
        *(cloud(1, topic=topic) for topic in ["/ouster/points", *made]),
        cloud(1, topic="/merged", frame_id="odom"),
        *(image(1, topic=topic, frame_id="lidar") for topic in pictures),
        *(image(1), compressed(1, b"jpeg"), info()),
    )
    playback = Playback(bag, Settings())
    assert playback.sensor_topics == ["/camera/image_raw", "/ouster/points"]
    assert "/ouster/signal_image is not used" in playback.intake.findings[0].cause


def test_the_scan_that_a_lidar_s_driver_adds_is_used_only_where_the_cloud_is_not(opened):
    bag = opened(scan(1), cloud(1, topic="/ouster/points"), scan(1, "lidar", "/ouster/scan"))
    playback = Playback(bag, Settings())
    assert playback.sensor_topics == ["/ouster/points", "/scan"]
    assert "/ouster/scan is not used" in playback.intake.findings[0].cause
    assert Playback(bag, Settings(), sensors=["laser"], stand_ins=["lidar"]).counts == {"laser": 2}
    assert len(Playback(bag, Settings(), ["ouster/scan", "ouster/points"])) == 2


def test_the_cloud_that_a_laser_s_driver_adds_is_no_lidar(opened):
    flat = POINTS.copy()
    flat["z"] = 0
    bag = opened(scan(1), cloud(1, flat, "/cloud", "laser"))
    assert Playback(bag, Settings()).sensors == {"laser"}
    assert Playback(bag, Settings(), sensors=["lidar"], stand_ins=["laser"]).sensors == {"laser"}


def test_a_survey_de_skews_by_its_poses_during_the_sweep_and_by_the_gyro(opened):
    points = np.array([(1 + i, 2, 3, -i / 490) for i in range(50)], [(name, "<f4") for name in "xyzt"])
    bag = opened(*drive(1, 2.2, lambda t: imu(t, rate=(0, 0, -0.01))), cloud(1.9, points), cloud(2, points))
    poses = Poses((ns(t), from_planar(x, 0, 0)) for t, x in [(1.9, 0), (2, 1), (2.1, 1.5)])
    survey = BagSurvey([(Recording(Playback(bag, Settings(), use_odometry=False)), poses)])
    for frame, _ in survey.frames(LidarFrame):
        assert frame.twist == pytest.approx([10, 0, 0, 0, 0, 0.01], abs=1e-4)


def test_a_camera_that_is_not_calibrated_is_left_out_unless_it_is_all_there_is(opened):
    bag = opened(scan(1), image(1), info(k=[0] * 9, p=[0] * 12))
    assert Playback(bag, Settings()).sensors == {"laser"}
    (skipped,) = Playback(bag, Settings(), sensors=["camera"])
    assert "not calibrated" in skipped.finding.cause


def test_a_bag_with_only_such_clouds_says_how_to_use_one(opened):
    with pytest.raises(InputError, match=r"/cloud_registered_body seems to be another node's output.*--topic"):
        Playback(opened(cloud(1, topic="/cloud_registered_body")), Settings())


def test_a_cloud_in_a_slam_s_own_world_is_skipped(opened):
    moving = drive(1, 2, lambda t: tf(t, "camera_init", "base_link", from_planar(t, 0, 0)))
    (skipped,) = Playback(opened(*moving, cloud(1.5, frame_id="camera_init")), Settings())
    assert "a frame of the world" in skipped.finding.cause


def test_odometry_gives_the_twist_along_the_base_s_axes(opened):
    def circling(t):
        return tf(t, "odom", "base_link", from_planar(4 * math.sin(t / 2), -4 * math.cos(t / 2), t / 2))

    frame = last_frame(opened(*drive(1, 2, circling), cloud(1.9)))
    assert frame.twist == pytest.approx([2, 0, 0, 0, 0, 0.5], abs=1e-3)
    assert frame.up is None


def test_an_imu_in_g_and_upside_down_gives_up_and_the_turn_rate_while_it_pitches(opened):
    readings = [imu(1 + t, (-math.sin(t / 2), 0, -math.cos(t / 2)), (0, -0.5, 0)) for t in np.arange(101) / 100]
    bag = opened(*readings, *drive(1, 2.2, wheels), cloud(2))
    frame = last_frame(bag)
    assert frame.up == pytest.approx([-math.sin(0.5), 0, math.cos(0.5)], abs=1e-3)
    assert frame.twist == pytest.approx([1, 0, 0, 0, 0.5, 0])
    assert last_frame(bag, imu_topic="").up is None


@pytest.mark.parametrize(("orientation", "ahead"), [((1, 0, 0, 0), 0), ((0.001, 0, 0, 1), 0.2)])
def test_an_orientation_is_preferred_unless_gravity_contradicts_it(opened, orientation, ahead):
    frame = last_frame(opened(*drive(1, 2, lambda t: imu(t, (2, 0, -9.8), orientation=orientation)), cloud(1.9)))
    assert frame.up[0] == pytest.approx(ahead, abs=1e-3)


def test_an_imu_without_a_mounting_is_left_out_with_a_note(opened):
    playback = Playback(opened(imu(1, frame_id="loose"), cloud(1)), Settings())
    assert [reading.frame.up for reading in playback] == [None]
    assert "imu:loose" in [finding.key for finding in playback.intake.findings]


def test_a_frame_carries_the_nearest_valid_fix_if_it_is_recent(opened):
    fixes = fix(1, altitude=math.nan, variance=0), fix(1.4, status=-1), fix(1.5, latitude=math.nan)
    near, late = (reading.frame.gnss for reading in Playback(opened(*fixes, scan(1.5), scan(4)), Settings()))
    assert (near.stamp_ns, near.latitude, near.altitude, near.covariance[0], late) == (ns(1), 48, None, 25, None)


def test_a_ros1_bag_has_its_calibration_in_capitals(tmp_path):
    write_ros1(tmp_path / "old.bag", [*MOUNTS, info(), image(1)])
    with Bag(tmp_path / "old.bag") as bag:
        frame = last_frame(bag)
    assert np.array_equal(frame.K, K)
    assert np.array_equal(frame.image, GREY)


@pytest.mark.parametrize("frame_id", ["livox", "livox_frame", "lidar_0"])
@pytest.mark.parametrize("ros1", [False, True])
def test_livox_s_own_message_is_a_cloud(tmp_path, ros1, frame_id):
    store, name = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY), "livox_ros_driver2/msg/Custom"
    point = "uint32 offset_time,float32 x,float32 y,float32 z,uint8 reflectivity,uint8 tag,uint8 line"
    whole = "std_msgs/Header header,uint64 timebase,uint32 point_num,uint8 lidar_id,uint8[3] rsvd,CustomPoint[] points"
    for suffix, fields in [("Point", point), ("Msg", whole)]:
        store.register(get_types_from_msg(fields.replace(",", "\n"), name + suffix))
    header = store.types["std_msgs/msg/Header"](*[9] * ros1, cloud(7.5).message.header.stamp, frame_id)
    points = [store.types[f"{name}Point"](i * 10**7, 1 + i, 2, 3, 40, 0, 0) for i in range(3)]
    message = store.types[f"{name}Msg"](header, 0, 3, 0, np.zeros(3, np.uint8), points)
    path, serialize = tmp_path / "livox.bag", store.serialize_ros1 if ros1 else store.serialize_cdr
    with rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8) as writer:
        writer.write(
            writer.add_connection("/livox", f"{name}Msg", typestore=store), 1, serialize(message, f"{name}Msg")
        )
    with Bag(path) as bag:
        frame = last_frame(bag, base_frame_id=frame_id)
    assert (frame.stamp_ns, frame.points.tolist()) == (ns(7.5), [[1, 2, 3], [2, 2, 3], [3, 2, 3]])
    assert (frame.times, frame.intensity[2]) == (pytest.approx([0, 0.01, 0.02]), 40)
