"""The particles of one hypothesis. They find the pose where odometry has slipped too far for matching alone."""

import math

import numpy as np

from mrl_ros.geometry import PLANAR_BLOCK, Array, to_planar
from mrl_ros.mcl.gaussian import Gaussian

MIN_COUNT, MAX_COUNT = 150, 1500
KLD_ERROR, KLD_QUANTILE = 0.05, 2.33  # the cloud is within this divergence of the belief, 99 times in 100
BIN = np.array([0.1, 0.1, 0.05])
SLIP_METRES, SLIP_RADIANS = 0.1, 0.12


def kld_count(poses: Array) -> int:
    """How many particles a belief needs that is spread like these (Fox, 2003)."""
    bins = len(np.unique(np.floor(poses / BIN) @ (1.0, 2.0**16, 2.0**32)))
    if bins < 2:
        return MIN_COUNT
    cube = 2 / (9 * (bins - 1))
    needed = (bins - 1) / (2 * KLD_ERROR) * (1 - cube + math.sqrt(cube) * KLD_QUANTILE) ** 3
    return min(max(math.ceil(needed), MIN_COUNT), MAX_COUNT)


class Particles:
    """Rows of x, y and yaw, of equal weight between frames."""

    def __init__(self, around: Gaussian, rng: np.random.Generator) -> None:
        self._rng = rng
        self.poses = self._draw(around, kld_count(self._draw(around, MIN_COUNT)))

    def move(self, motion: Gaussian) -> None:
        steps = self._draw(motion, len(self.poses))
        x, y, turn = to_planar(motion.T)
        # Real odometry has heavy tails: wheels slip, headings glitch, and some drivers report reversing as forward.
        slips = self._rng.standard_normal(steps[::2].shape) * (SLIP_METRES, SLIP_METRES, SLIP_RADIANS)
        steps[::2] += slips * (1 + math.hypot(x, y) + abs(turn))
        steps[1::8, :2] *= -1
        cos, sin = np.cos(self.poses[:, 2]), np.sin(self.poses[:, 2])
        self.poses[:, 0] += cos * steps[:, 0] - sin * steps[:, 1]
        self.poses[:, 1] += sin * steps[:, 0] + cos * steps[:, 1]
        self.poses[:, 2] += steps[:, 2]

    def resample(self, log_likelihood: Array, estimate: Gaussian) -> None:
        """Half by weight, which keeps other modes near by, and half from the matched estimate, which is sharper."""
        totals = np.cumsum(np.exp(log_likelihood - log_likelihood.max()))
        half = (
            kld_count(np.concatenate([self._by_weight(totals, MIN_COUNT // 4), self._draw(estimate, MIN_COUNT // 4)]))
            // 2
        )
        self.poses = np.concatenate([self._by_weight(totals, half), self._draw(estimate, half)])

    def _by_weight(self, totals: Array, count: int) -> Array:
        return self.poses[
            np.searchsorted(totals, (np.arange(count) + self._rng.random()) * (totals[-1] / count / 1.0001))
        ]

    def _draw(self, gaussian: Gaussian, count: int) -> Array:
        root = np.linalg.cholesky(gaussian.covariance[PLANAR_BLOCK])
        return np.asarray(to_planar(gaussian.T) + self._rng.standard_normal((count, 3)) @ root.T)
