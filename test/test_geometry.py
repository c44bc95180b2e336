import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mrl_ros.geometry import difference, from_planar, from_row, inverse, moved, separation, to_row
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.results import Match


def test_pose_arithmetic_agrees_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(100):
        turns = Rotation.from_quat(rng.normal(size=(2, 4)))
        A, B = (from_row([*rng.normal(size=3), *quaternion]) for quaternion in turns.as_quat())
        between = turns[0] * turns[1].inv()
        assert from_row(to_row(A)) == pytest.approx(A)
        assert inverse(A) @ A == pytest.approx(np.eye(4))
        assert separation(A, B) == pytest.approx((np.linalg.norm((A - B)[:3, 3]), between.magnitude()))
        assert difference(A, B)[3:] == pytest.approx(between.as_rotvec())
        assert moved(B, difference(A, B)) == pytest.approx(A)


@pytest.mark.parametrize("yaw", [0.0, np.pi])
def test_the_difference_of_no_turn_and_of_half_a_turn(yaw):
    assert abs(difference(from_planar(0, 0, yaw), np.eye(4))) == pytest.approx([0, 0, 0, 0, 0, yaw])


def test_fusing_a_new_view_is_a_kalman_update():
    rng = np.random.default_rng(0)
    prior, noise = (root @ root.T for root in rng.normal(0, 0.1, (2, 6, 6)))
    error = rng.normal(0, 0.05, 6)
    fused = Gaussian(np.eye(4), prior).fused(Match(moved(np.eye(4), error), noise, 0, 1, 0, 0), novelty=1.0)
    gain = prior @ np.linalg.inv(prior + noise)
    assert difference(fused.T, np.eye(4)) == pytest.approx(gain @ error)
    assert fused.covariance == pytest.approx(prior - gain @ prior)


def test_an_unsure_heading_becomes_an_unsure_side():
    start = Gaussian(from_planar(0, 0, np.pi / 2), np.diag([0, 0, 0, 0, 0, 0.01]))
    end = start.then(Gaussian(from_planar(10, 0, 0), np.diag([0.04, 0, 0, 0, 0, 0])))
    assert np.diag(end.covariance) == pytest.approx([1.0, 0.04, 0, 0, 0, 0.01])
