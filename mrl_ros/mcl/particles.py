"""The particles of one hypothesis. They find the pose where odometry has slipped too far for matching alone."""

import math

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.jit import kernel, leaf
from mrl_ros.mcl.gaussian import Gaussian

MIN_COUNT, MAX_COUNT = 150, 1500
KLD_ERROR, KLD_QUANTILE = 0.05, 2.33  # the cloud is within this divergence of the belief, 99 times in 100
BIN = (0.15, 0.15, 0.1)
SLIP_METRES, SLIP_RADIANS = 0.1, 0.12


class Particles:
    """Rows of x, y and yaw, of equal weight between frames."""

    def __init__(self, around: Gaussian, rng: np.random.Generator) -> None:
        self._rng = rng
        self.poses = _draw(around.T, around.covariance, rng.standard_normal((MAX_COUNT, 3)))
        self.poses = self.poses[: kld_count(self.poses)]

    def move(self, motion: Gaussian) -> None:
        noise = self._rng.standard_normal((len(self.poses), 3))
        _move(self.poses, _draw(motion.T, motion.covariance, noise), noise)

    def resample(self, log_likelihood: Array, estimate: Gaussian) -> None:
        """Half by weight, which keeps other modes near by, and half from the matched estimate, which is sharper."""
        most = min(2 * len(self.poses), MAX_COUNT) // 2
        fresh = _draw(estimate.T, estimate.covariance, self._rng.standard_normal((most, 3)))
        totals = np.exp(log_likelihood - log_likelihood.max()).cumsum()
        mixed = np.empty((2 * most, 3))
        mixed[::2], mixed[1::2] = self.poses[totals.searchsorted(self._rng.random(most) * totals[-1])], fresh
        self.poses = mixed[: kld_count(mixed)]


@kernel
def kld_count(samples: Array) -> int:
    """KLD sampling (Fox, 2003): how many of these samples are enough for the number of bins that they fill."""
    filled = np.zeros(8191, np.bool_)  # by hash; a collision only makes the count a little smaller
    bins, needed = 0, float(MIN_COUNT)
    for count in range(len(samples)):
        if count >= needed:
            return count
        slot = 0
        for axis in range(3):
            slot = (slot * 97 + math.floor(samples[count, axis] / BIN[axis])) % len(filled)
        if not filled[slot]:
            filled[slot], bins = True, bins + 1
            cube = 2 / (9 * max(bins - 1, 1))
            needed = max(MIN_COUNT, (bins - 1) / (2 * KLD_ERROR) * (1 - cube + math.sqrt(cube) * KLD_QUANTILE) ** 3)
    return len(samples)


@kernel
def _draw(T: Transform, covariance: Array, noise: Array) -> Array:
    """Planar samples of a pose, from standard normal noise and the Cholesky factor of x, y and yaw."""
    xx = math.sqrt(covariance[0, 0])
    yx, ax = covariance[1, 0] / xx, covariance[5, 0] / xx
    yy = math.sqrt(max(covariance[1, 1] - yx * yx, 1e-12))
    ay = (covariance[5, 1] - ax * yx) / yy
    aa = math.sqrt(max(covariance[5, 5] - ax * ax - ay * ay, 0.0))
    yaw, poses = math.atan2(T[1, 0], T[0, 0]), np.empty_like(noise)
    for k in range(len(noise)):
        poses[k, 0] = T[0, 3] + xx * noise[k, 0]
        poses[k, 1] = T[1, 3] + yx * noise[k, 0] + yy * noise[k, 1]
        poses[k, 2] = yaw + ax * noise[k, 0] + ay * noise[k, 1] + aa * noise[k, 2]
    return poses


@leaf
def _move(poses: Array, steps: Array, noise: Array) -> None:
    """Real odometry has heavy tails: wheels slip, headings glitch, and some drivers report reversing as forward."""
    for k in range(len(poses)):
        ahead, left, turn = steps[k, 0], steps[k, 1], steps[k, 2]
        if k % 4 >= 2:
            size = 1 + math.hypot(ahead, left) + abs(turn)
            ahead, left = ahead + SLIP_METRES * size * noise[k, 0], left + SLIP_METRES * size * noise[k, 1]
            turn += SLIP_RADIANS * size * noise[k, 2]
        elif k % 8 == 1:
            ahead, left = -ahead, -left
        cos, sin = math.cos(poses[k, 2]), math.sin(poses[k, 2])
        poses[k, 0] += cos * ahead - sin * left
        poses[k, 1] += sin * ahead + cos * left
        poses[k, 2] += turn
