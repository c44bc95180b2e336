"""Simulated pose graphs, and simulated beliefs for the back-end."""

import math

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.geometry import from_planar, inverse, moved, spatial_covariance
from mrl_ros.graph.model import PoseGraph
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.mcl.motion import odometry_motion
from mrl_ros.results import Belief, Hypothesis, Match, Measured, Status

LAP = 60  # poses
SIGMAS = np.array([0.02, 0.02, 0.02, 0.003, 0.003, 0.003])
IN_PLANE = np.array([1, 1, 0, 0, 0, 1])


def on_circuit(step, planar):
    angle = 2 * math.pi * step / LAP
    T = from_planar(14 * math.cos(angle), 9 * math.sin(angle), angle + math.pi / 2)
    return T if planar else moved(T, np.array([0, 0, 2 * math.sin(2 * angle), 0.2 * math.sin(angle), 0, 0]))


class Laps:
    """Robots that drive round one circuit. `honest` says of each edge whether it is true."""

    def __init__(self, *lengths, planar=True, seed=1):
        self.planar, self.rng = planar, np.random.default_rng(seed)
        self.truth = np.array([on_circuit(step, planar) for length in lengths for step in range(length)])
        self.starts = np.cumsum([0, *lengths[:-1]])
        self._edges = []
        for node in np.setdiff1d(np.arange(len(self.truth)), self.starts):
            self.join(node - 1, node, trusted=True)

    def join(self, first, second, *, trusted=False, seen_at=None):
        """A false loop has `second` at the pose `seen_at`."""
        T = inverse(self.truth[first]) @ (self.truth[second] if seen_at is None else seen_at)
        noise = moved(np.eye(4), self.rng.normal(0, SIGMAS) * (IN_PLANE if self.planar else 1))
        self._edges.append(((first, second), T @ noise, trusted, seen_at is None))

    def close(self, firsts, gap=LAP):
        for first in firsts:
            self.join(first, first + gap)
        return self

    def confuse(self, first, second, run=1):
        """Two places that look alike, for `run` poses."""
        for step in range(run):
            seen_at = self.truth[first] @ inverse(self.truth[second]) @ self.truth[second + step]
            self.join(first + step, second + step, seen_at=seen_at)
        return self

    def clutter(self, count, run=1):
        while count:
            first, second = self.rng.integers(len(self.truth) - run, size=2)
            if np.linalg.norm(self.truth[first, :3, 3] - self.truth[second, :3, 3]) > 5:
                self.confuse(first, second, run)
                count -= 1
        return self

    @property
    def honest(self):
        return np.array([edge[3] for edge in self._edges])

    def graph(self, stated=1.0):
        """`stated` is how many times too wide the stated sigmas are."""
        ends, T_first_second, trusted, _ = map(np.array, zip(*self._edges, strict=True))
        information = np.tile(np.diag((stated * SIGMAS) ** -2), (len(ends), 1, 1))
        return PoseGraph(self.truth, ends, T_first_second, information, trusted, self.planar)

    def error(self, poses):
        return np.linalg.norm(poses[:, :3, 3] - self.truth[:, :3, 3], axis=1).max()


class Filtered:
    """A robot at 10 Hz with noisy odometry and fixes, and the beliefs that a Kalman filter makes of them."""

    def __init__(self, *, planar=True, seed=1):
        self.planar, self.rng, self.count = planar, np.random.default_rng(seed), 0
        self.truth, self.T_odom_base = self.truth_at(0), np.eye(4)
        self.pose = Gaussian(self.truth, self.covariance(0.02))
        self.slip = np.zeros(6)  # added to every step of the odometry

    def truth_at(self, count):
        return on_circuit(count / 10, self.planar)

    def covariance(self, sigma):
        variances = np.square([sigma] * 3 + [sigma / 5] * 3)
        return spatial_covariance(np.diag(variances[[0, 1, 5]])) if self.planar else np.diag(variances)

    def noisy(self, T, sigma):
        return moved(T, self.rng.normal(0, [sigma] * 3 + [sigma / 5] * 3) * (IN_PLANE if self.planar else 1))

    def match(self, T_map_base, sigma=0.02):
        return Match(self.noisy(T_map_base, sigma), self.covariance(sigma), 20.0, 0.9, 0.0, 0.0)

    def step(self, *, sees=True, position=None):
        self.count += 1
        before, self.truth = self.truth, self.truth_at(self.count)
        motion = odometry_motion(moved(self.noisy(inverse(before) @ self.truth, 0.002), self.slip))
        self.T_odom_base, self.pose = self.T_odom_base @ motion.T, self.pose.then(motion)
        match = self.match(self.truth) if sees else None
        self.pose = self.pose.fused(match, 1.0) if match else self.pose
        best, measured = (
            Hypothesis(self.pose.T, self.pose.covariance, 1.0),
            Measured(motion.covariance, match, position),
        )
        named = self.count * SECOND // 10, "sensor", "map"
        return Belief(*named, Status.LOCALIZED, 1.0, "tracking", (best,), self.T_odom_base, ok=True, measured=measured)
