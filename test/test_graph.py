"""The solver, on simulated graphs whose false loops are known."""

from dataclasses import replace

import gtsam
import numpy as np
import pytest
from graph_helpers import LAP, Laps

from mrl_ros.geometry import from_planar, inverse, moved
from mrl_ros.graph.g2o import read_g2o
from mrl_ros.graph.kernels import KERNELS
from mrl_ros.graph.optimizer import Optimizer
from mrl_ros.graph.solver import solve
from mrl_ros.graph.twists import Space

BOTH_SPACES = pytest.mark.parametrize("planar", [True, False])


def three_laps(planar=True, seed=1):
    return Laps(3 * LAP, planar=planar, seed=seed).close(range(0, 2 * LAP, 4))


def least_squares(laps):
    return Optimizer(laps.graph()).robust(laps.truth, laps.honest, "huber", 1e9)


def test_twists_and_adjoints_are_gtsams_in_ros_order():
    stack = np.array([moved(np.eye(4), change) for change in np.random.default_rng(1).normal(0, 1, (20, 6))])
    swapped = [3, 4, 5, 0, 1, 2]
    for T, twist, adjoint in zip(stack, Space(False).twists(stack), Space(False).adjoints(stack), strict=True):
        assert twist[swapped] == pytest.approx(gtsam.Pose3.Logmap(gtsam.Pose3(T)))
        assert adjoint[np.ix_(swapped, swapped)] == pytest.approx(gtsam.Pose3(T).AdjointMap())
    flat, pose = from_planar(3, -2, 2.5)[None], gtsam.Pose2(3, -2, 2.5)
    assert Space(True).twists(flat)[0] == pytest.approx(gtsam.Pose2.Logmap(pose))
    assert Space(True).adjoints(flat)[0] == pytest.approx(pose.AdjointMap())


@BOTH_SPACES
def test_a_clean_graph_gives_the_least_squares(planar):
    laps = three_laps(planar)
    solution = solve(laps.graph())
    assert solution.accepted.all()
    assert solution.poses == pytest.approx(least_squares(laps), abs=1e-3)


@BOTH_SPACES
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_nine_false_loops_in_ten_change_nothing(planar, seed):
    laps = three_laps(planar, seed).clutter(135).clutter(27, run=5)
    solution = solve(laps.graph())
    assert np.array_equal(solution.accepted, laps.honest)
    assert solution.poses == pytest.approx(least_squares(laps), abs=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_solves_a_cluttered_graph(kernel):
    laps = three_laps().clutter(30)
    solution = solve(laps.graph(), kernel)
    assert np.array_equal(solution.accepted, laps.honest)
    assert solution.poses == pytest.approx(least_squares(laps), abs=0.03)


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_gives_way_to_a_loop_that_slips_through(kernel):
    laps = three_laps()
    laps.join(30, 30 + LAP, seen_at=laps.truth[30] @ from_planar(1.5, 0, 0))
    optimizer, clean, every = Optimizer(laps.graph()), least_squares(laps), np.ones(len(laps.honest), bool)
    robust, plain = (abs(optimizer.robust(clean, every, kernel, gate) - clean).max() for gate in (25.9, 1e9))
    assert robust < {"huber": 0.3, "gnc": 0.01}.get(kernel, 0.05) * plain


@pytest.mark.parametrize("stated", [0.3, 10.0])
def test_noise_may_be_stated_too_low_or_too_high(stated):
    laps = Laps(4 * LAP).close(range(3 * LAP)).clutter(60)
    assert np.array_equal(solve(laps.graph(stated)).accepted, laps.honest)


def test_near_misses_do_not_widen_the_gate():
    laps = three_laps()
    for first in range(1, 2 * LAP, 3):
        laps.join(first, first + LAP, seen_at=laps.truth[first] @ from_planar(laps.rng.uniform(0.5, 1), 0, 0))
    assert np.array_equal(solve(laps.graph()).accepted, laps.honest)


@BOTH_SPACES
def test_robots_in_unknown_frames_come_to_share_the_first_ones(planar):
    laps = Laps(LAP, LAP, LAP, planar=planar).close(range(0, 2 * LAP, 5)).clutter(24)
    poses = np.tile(np.eye(4), (3 * LAP, 1, 1))
    poses[0] = laps.truth[0]
    solution = solve(replace(laps.graph(), poses=poses))
    assert not solution.component.any()
    assert np.array_equal(solution.accepted, laps.honest)
    assert laps.error(solution.poses) < 0.6


@pytest.mark.parametrize(
    "spoil",
    [
        lambda laps: laps.confuse(5, LAP + 30),
        lambda laps: laps.confuse(5, LAP + 30, run=2),
        lambda laps: laps.confuse(5, LAP + 30).confuse(5, LAP + 30).confuse(5, LAP + 30),
        lambda laps: laps.confuse(5, LAP + 30, run=5).confuse(40, LAP + 10, run=4),
        lambda laps: laps.clutter(100),
        lambda laps: laps.clutter(20, run=5),
    ],
    ids=["one", "two", "one thrice", "rival runs", "many", "many runs"],
)
def test_false_loops_never_merge_robots_and_each_is_solved_on_its_own(spoil):
    laps = Laps(LAP, LAP).close([0, LAP], gap=LAP - 1)
    spoil(laps)
    solution = solve(laps.graph())
    assert solution.component.tolist() == [0] * LAP + [LAP] * LAP
    assert np.array_equal(solution.accepted, laps.honest)
    assert solution.poses == pytest.approx(least_squares(laps), abs=1e-3)


def test_fixes_in_a_map_join_robots_that_never_met():
    laps = Laps(1, LAP, LAP, LAP)
    for node in (5, 15, 40, LAP + 10, LAP + 12, LAP + 50, 2 * LAP + 7):
        laps.join(0, node)
    solution = solve(laps.confuse(0, 30).graph())
    assert solution.component.tolist() == [0] * (2 * LAP + 1) + [2 * LAP + 1] * LAP
    assert solution.accepted[-8:].tolist() == [True] * 6 + [False] * 2
    assert laps.error(solution.poses) < 0.6


def test_a_rejected_loop_is_accepted_once_others_agree():
    laps = Laps(LAP, LAP).close([10, 14])
    apart = solve(laps.graph())
    assert not apart.accepted[-2:].any()
    assert np.isinf(apart.errors[-2:]).all()
    assert solve(laps.graph(), min_loops=2).accepted.all()
    assert solve(laps.close([18]).graph(), earlier=apart).accepted.all()


def test_a_false_merge_is_undone_when_more_loops_say_otherwise():
    laps = Laps(LAP, LAP).confuse(5, LAP + 30, run=3)
    solution = solve(laps.graph())
    assert solution.accepted.all()
    for first in range(20, 50, 3):
        solution = solve(laps.close([first]).graph(), earlier=solution)
    assert np.array_equal(solution.accepted, laps.honest)


def test_a_growing_graph_ends_where_a_cold_start_does():
    laps = three_laps().clutter(30)
    order = np.argsort(laps.graph().ends.max(axis=1), kind="stable")
    graph, solution = laps.graph().part(np.arange(3 * LAP), order), None
    for count in range(20, 3 * LAP + 1, 20):
        solution = solve(graph.part(np.arange(count), graph.ends.max(axis=1) < count), earlier=solution)
    assert np.array_equal(solution.accepted, laps.honest[order])
    assert solution.poses == pytest.approx(solve(graph).poses, abs=1e-3)


def test_the_order_of_nodes_and_the_direction_of_edges_do_not_matter():
    laps = three_laps().clutter(30)
    graph, renamed = laps.graph(), np.array([0, *laps.rng.permutation(np.arange(1, 3 * LAP))])
    ends, measured = renamed[graph.ends], graph.T_first_second.copy()
    ends[::2], measured[::2] = ends[::2, ::-1], [inverse(T) for T in measured[::2]]
    solution = solve(replace(graph, ends=ends, T_first_second=measured))
    assert np.array_equal(solution.accepted, laps.honest)
    assert solution.poses[renamed] == pytest.approx(least_squares(laps), abs=0.05)


def test_a_graph_far_from_the_origin_keeps_its_millimetres():
    graph, T_utm_map = three_laps().clutter(30).graph(), from_planar(500_000, 5_400_000, 1.0)
    far = solve(replace(graph, poses=T_utm_map @ graph.poses))
    assert inverse(T_utm_map) @ far.poses == pytest.approx(solve(graph).poses, abs=1e-4)


def test_a_component_that_cannot_be_solved_leaves_the_others_alone():
    laps = Laps(2 * LAP, 2 * LAP).close([*range(0, LAP, 6), *range(2 * LAP, 3 * LAP, 6)])
    graph = laps.graph()
    graph.information[3] = 0
    solution = solve(graph)
    assert len(solution.failures) == 1
    assert laps.error(solution.poses) < 2
    assert solution.poses[2 * LAP :] == pytest.approx(least_squares(laps)[2 * LAP :], abs=1e-3)


def test_graphs_with_nothing_to_solve():
    graph = Laps(1, 3).graph()
    assert solve(graph).component.tolist() == [0, 1, 1, 1]
    assert solve(graph.part(np.arange(2), np.arange(0))).component.tolist() == [0, 1]


@pytest.mark.parametrize(("name", "optimum"), [("MIT", 41.2), ("CSAIL", 40.6), ("intel", 45.0)])
def test_real_graphs_lose_no_loop_and_reach_their_optimum(shared, name, optimum):
    solution = solve(read_g2o([shared / f"data/graphs/{name}.g2o.gz"]).graph)
    assert solution.accepted.all()
    assert solution.errors.sum() == pytest.approx(optimum, rel=0.01)


@pytest.mark.parametrize(("name", "rejected"), [("pcm_clean_2", 0), ("pcm_spoiled_2", 10), ("pcm_spoiled_4", 24)])
def test_public_teams_become_one(shared, name, rejected):
    solution = solve(read_g2o(sorted((shared / "data/graphs" / name).iterdir())).graph)
    assert not solution.component.any()
    assert (~solution.accepted).sum() == rejected
