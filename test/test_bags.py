import numpy as np
import pytest
from bag_helpers import MOUNT, drive, mount, ns, odom, scan, tf, wheels, write_ros1
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Writer

from mrl_ros.errors import InputError
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.intake import Reading
from mrl_ros.messages.playback import Playback
from mrl_ros.settings import Settings
from mrl_ros.sim import recording

FORMS = ["ros1", "mcap", "sqlite3", "mcap file", "sqlite3 file", "mcap FILE", "mcap FILE file", "sqlite3 FILE"]
FORMS += ["sqlite3 MESSAGE", "mcap STORAGE"]


def played(path, topics=()):
    with Bag(path) as bag:
        return list(Playback(bag, Settings(), topics))


@pytest.fixture
def play(tmp_path):
    def write_and_play(*records, topics=()):
        recording.write_records(tmp_path / "bag", sorted(records, key=lambda record: record.time_ns))
        return played(tmp_path / "bag", topics)

    return write_and_play


@pytest.fixture(params=FORMS)
def bag(request, tmp_path, monkeypatch):
    """The path to give, and the file that holds the data. Capitals name a compression mode."""
    storage, *options = request.param.split()
    records = [mount(1), *drive(1, 9, wheels, scan)]
    if storage == "ros1":
        write_ros1(tmp_path / "a.bag", records)
        return tmp_path / "a.bag", tmp_path / "a.bag"

    def compressing(*args, **kwargs):
        writer = Writer(*args, **kwargs)
        writer.set_compression(CompressionMode[options[0]], CompressionFormat.ZSTD)
        return writer

    if options and options[0].isupper():
        monkeypatch.setattr(recording, "Writer", compressing)
    recording.write_records(tmp_path / "plain", records, storage)
    folder = (tmp_path / "plain").rename(tmp_path / "día 1 #2?.bag")
    (data,) = (file for file in folder.iterdir() if file.name != "metadata.yaml")
    return data if "file" in options else folder, data


def test_every_form_of_bag_gives_the_same_frames(bag):
    readings = played(bag[0])
    assert [reading.frame.stamp_ns for reading in readings] == [ns(tick / 10) for tick in range(10, 90)]
    assert [reading.T_odom_base[0, 3] for reading in readings] == pytest.approx(np.arange(10, 90) / 10)
    assert readings[-1].frame.T_base_sensor == pytest.approx(MOUNT)
    assert readings[-1].frame.ranges.tolist() == [2.0] * 40


@pytest.mark.parametrize("share", [0, 0.3, 0.7, 0.99])
def test_a_cut_off_bag_is_refused_in_one_line(bag, share):
    path, data = bag
    data.write_bytes(data.read_bytes()[: int(share * data.stat().st_size)])
    with pytest.raises(InputError, match="cut off or damaged") as raised:
        played(path)
    assert "\n" not in str(raised.value)


def test_things_that_are_no_bag(tmp_path):
    (tmp_path / "notes.txt").touch()
    for name, words in (("nothing", "There is no bag"), ("notes.txt", "not a bag"), (".", "reindex")):
        with pytest.raises(InputError, match=words):
            played(tmp_path / name)


def test_a_bag_without_scans_lists_its_topics(play):
    with pytest.raises(InputError, match=r"no LaserScan, .* messages \(its topics: /tf\)"):
        play(wheels(1))


def test_topics_restrict_the_sensors(play, tmp_path):
    rear = [mount(child="rear"), scan(1, "rear", "/rear/scan")]
    assert [r.frame.frame_id for r in play(mount(), scan(1), *rear, topics=["rear/scan"])] == ["rear"]
    with Bag(tmp_path / "bag") as bag:
        assert Playback(bag, Settings(), namespace="rear").sensor_topics == ["/rear/scan"]
        assert Playback(bag, Settings(), ["scan"], namespace="/rear").sensor_topics == ["/rear/scan"]
    assert len(played(tmp_path / "bag")) == 2
    with pytest.raises(InputError, match="Choose from /rear/scan, /scan"):
        played(tmp_path / "bag", ["/scna"])


@pytest.mark.parametrize(("topic", "when"), [("/tf_static", 30), ("/tf", 6)])
def test_a_mounting_may_come_late(play, topic, when):
    outcomes = play(mount(when, topic=topic), *drive(1, 20, wheels, scan))
    assert [type(outcome) for outcome in outcomes] == [Reading] * 190


def test_the_last_scan_may_outlast_the_odometry(play):
    assert play(mount(), wheels(1), wheels(1.1), scan(1.15))[0].T_odom_base[0, 3] == 1.1


def test_one_odometry_topic_is_used(play):
    others = [lambda t: odom(t, topic="/a/wheels", y=5), lambda t: odom(t, "world", topic="/odom_true", y=9)]
    assert {reading.T_odom_base[1, 3] for reading in play(mount(), *drive(1, 2, odom, *others, scan))} == {0}


def test_the_odometry_topic_may_be_named(play, tmp_path):
    play(mount(), *drive(1, 2, odom, lambda t: odom(t, topic="/a/wheels", y=5), scan))
    with Bag(tmp_path / "bag") as bag:
        assert {reading.T_odom_base[1, 3] for reading in Playback(bag, Settings(odom_topic="a/wheels"))} == {5}
        assert {reading.T_odom_base for reading in Playback(bag, Settings(odom_topic=""))} == {None}


def test_a_repeated_mounting_is_not_gathered_up_and_its_first_value_counts_first(play, tmp_path):
    later = drive(2, 12, lambda t: mount(t, T=np.eye(4)))
    assert play(wheels(1), scan(1), mount(1.5), *later)[0].frame.T_base_sensor == pytest.approx(MOUNT)
    with Bag(tmp_path / "bag") as bag:
        assert [record.topic for record in Playback(bag, Settings()).records()][:2] == ["/tf_static", "/tf"]


def test_another_robots_tf_is_left_out(play):
    ours = [lambda t: wheels(t, topic="/a/tf"), lambda t: scan(t + 0.01, topic="/a/scan")]
    theirs = drive(1, 3, lambda t: tf(t + 0.01, "odom", "base_link", MOUNT, "/b/tf"))
    readings = play(mount(topic="/a/tf_static"), *drive(1, 2, *ours), *theirs)
    assert {reading.T_odom_base[1, 3] for reading in readings} == {0}


@pytest.mark.parametrize(
    ("name", "scans", "yaw"), [("olin_macfirst_floor_take_2", 357, 90), ("birmingham_pioneer/trace0.bag", 958, 0)]
)
def test_real_bags_lose_no_scan(shared, name, scans, yaw):
    readings = played(shared / "data/bags" / name)
    assert [type(reading) for reading in readings] == [Reading] * scans
    assert all(reading.T_odom_base is not None for reading in readings[1:])
    assert np.degrees(np.arctan2(*readings[0].frame.T_base_sensor[1::-1, 0])) == pytest.approx(yaw, abs=0.1)
