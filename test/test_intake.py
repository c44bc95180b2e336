import numpy as np
import pytest
from bag_helpers import MOUNT, drive, mount, ns, odom, scan, tf, wheels

from mrl_ros.geometry import from_planar
from mrl_ros.messages.intake import Intake, Reading, Skipped
from mrl_ros.messages.transforms import TransformBuffer
from mrl_ros.settings import Settings


@pytest.fixture
def intake():
    return Intake(TransformBuffer(), Settings())


def feed(intake, *records):
    outcomes = []
    for topic, type_name, _, message in records:
        intake.take(topic, type_name, message)
        outcomes += intake.settle()
    return outcomes


def xs(outcomes):
    return [outcome.T_odom_base[0, 3] for outcome in outcomes]


def test_a_scan_waits_for_the_odometry_after_it(intake):
    assert feed(intake, mount(), wheels(1), scan(1.05)) == []
    assert intake.waiting
    (reading,) = feed(intake, wheels(1.1))
    assert reading.T_odom_base == pytest.approx(from_planar(1.05, 0, 0))
    assert reading.frame.T_base_sensor == pytest.approx(MOUNT)
    assert not intake.waiting
    assert intake.findings == []


def test_a_late_mounting_releases_the_scans_in_order(intake):
    assert feed(intake, *drive(1, 1.5, wheels, scan)) == []
    assert xs(feed(intake, mount())) == pytest.approx([1, 1.1, 1.2, 1.3, 1.4])


@pytest.mark.parametrize("order", [(wheels, scan), (scan, wheels), (scan, odom)])
def test_long_gaps_lose_nothing(intake, order):
    assert xs(feed(intake, mount(), *(make(t) for t in (2, 4, 6) for make in order))) == [2, 4, 6]


def test_no_odometry_is_decided_once_and_undone_when_it_comes(intake):
    outcomes = feed(intake, mount(), *drive(1, 3, scan))
    assert [outcome.T_odom_base for outcome in outcomes] == [None] * 20
    assert [finding.key for finding in intake.findings] == ["odometry"]
    assert xs(feed(intake, wheels(3), scan(3))) == [3]
    assert intake.findings == []


def test_odometry_under_another_name_is_suggested(intake):
    feed(intake, mount(), *drive(1, 3, lambda t: tf(t, "robot/odom", "base_link", np.eye(4)), scan))
    assert "'robot/odom'" in intake.findings[0].fix


def test_scans_from_before_the_odometry_began_go_without(intake):
    early, close = feed(intake, mount(), scan(1), scan(1.45), wheels(1.5))
    assert early.T_odom_base is None
    assert xs([close]) == [1.5]


@pytest.mark.parametrize(("offset", "words"), [(100, "99.000 s after the newest"), (-100, "before the oldest")])
def test_clocks_that_disagree_are_reported_with_the_offset(intake, offset, words):
    outcomes = feed(intake, mount(), *drive(200, 203, wheels, lambda t: scan(t + offset)))
    assert {type(outcome) for outcome in outcomes} == {Skipped}
    for part in (words, "'laser'", "'odom' -> 'base_link'", "use_sim_time"):
        assert part in str(intake.problem)


def test_a_clock_that_is_only_seconds_behind_is_reported_too(intake):
    feed(intake, mount(), *drive(5, 10, wheels), *drive(10, 20, wheels, lambda t: scan(t - 3)))
    (finding,) = intake.findings
    assert "3.00 s behind" in finding.cause


def test_odometry_that_stops_is_not_taken_for_a_parked_robot(intake):
    feed(intake, mount(), *drive(1, 2, lambda t: tf(t, "odom", "base_link", np.eye(4)), scan))
    assert {type(outcome) for outcome in feed(intake, *drive(2.2, 5, scan))} == {Skipped}
    assert xs(feed(intake, wheels(5), scan(5)))[-1] == 5
    assert intake.problem is None


def test_no_stale_frame_comes_out_a_second_after_the_odometry_stopped(intake):
    feed(intake, mount(), *drive(1, 2, wheels, scan))
    assert {type(outcome) for outcome in feed(intake, *drive(2, 5, scan))} == {Skipped}


def test_a_sparse_scan_may_come_just_after_its_odometry(intake):
    assert xs(feed(intake, mount(), wheels(1), scan(1.01), scan(5))) == [1]


def test_a_scan_that_is_repeated_without_end_is_a_silent_sensor(intake):
    feed(intake, mount(), *drive(1, 2, wheels, scan))
    outcomes = feed(intake, *drive(2, 4, wheels, lambda _: scan(1.9)))
    assert [type(outcome) for outcome in outcomes] == [Reading] * 10 + [Skipped] * 10
    assert "stand still" in intake.problem.cause
    assert xs(feed(intake, wheels(4), scan(4))) == [4]


def test_the_step_from_one_odometry_to_another_is_no_motion(intake):
    records = drive(1, 1.3, lambda t: odom(t, y=7), scan, wheels)  # the wheels' topic, and a filter's tf just after it
    by_topic, between, by_tf = (reading.T_odom_base for reading in feed(intake, mount(), *records))
    assert (by_topic[1, 3], between, by_tf[1, 3]) == (7, None, 0)


def test_two_lasers_keep_their_own_mounting_and_do_not_wait_for_each_other(intake):
    rear = from_planar(-1, 0, 3)
    lasers = [lambda t, name=name: scan(t, name) for name in ("unmounted", "laser", "rear")]
    outcomes = feed(intake, mount(), mount(child="rear", T=rear), *drive(1, 1.3, wheels, *lasers))
    assert [outcome.frame.frame_id for outcome in outcomes] == ["laser", "rear"] * 3
    assert outcomes[0].frame.T_base_sensor == pytest.approx(MOUNT)
    assert outcomes[1].frame.T_base_sensor == pytest.approx(rear)
    assert [outcome.finding.key for outcome in intake.settle(final=True)] == ["mounting:unmounted"] * 3


def test_a_filtered_copy_is_not_fresh_evidence(intake):
    outcomes = feed(intake, mount(), *drive(1, 2, wheels, scan, lambda t: scan(t, topic="/filtered")))
    assert len(outcomes) == 10
    assert "/filtered" in intake.findings[0].cause


def test_beam_counts_may_vary_and_an_empty_scan_is_skipped(intake):
    scans = [scan(1, ranges=[1] * count, angle_increment=0.01) for count in (459, 0, 200)]
    first, empty, last = feed(intake, mount(), wheels(1), *scans)
    assert (len(first.frame.angles), len(last.frame.angles)) == (459, 200)
    assert (empty.stamp_ns, empty.finding.key) == (ns(1), "malformed:laser")


def test_a_looping_bag_never_gets_odometry_from_before_the_jump(intake):
    feed(intake, mount(), *drive(1, 6, wheels, scan), scan(6))
    (held,) = feed(intake, scan(2))
    assert (type(held), held.stamp_ns) == (Skipped, ns(6))
    (reading,) = feed(intake, tf(2, "odom", "base_link", np.eye(4)))
    assert isinstance(reading, Reading)
    assert xs([reading]) == [0]


def test_stamps_that_stand_still_do_not_fill_the_queue(intake):
    assert len(feed(intake, *[scan(0)] * 500)) == 400
