"""A pose with its covariance, through motion and measurement."""

import math
from dataclasses import dataclass

import numpy as np

from mrl_ros.geometry import Array, Transform, difference, moved
from mrl_ros.results import Match

SAME_METRES, SAME_RADIANS = 0.45, 0.12
GATE = 12.0  # a squared Mahalanobis distance that only a slip of the odometry explains


@dataclass(frozen=True, eq=False)
class Gaussian:
    T: Transform
    covariance: Array  # 6x6, along the parent frame's axes

    @property
    def spread(self) -> float:
        """One sigma of the position along its least certain horizontal axis."""
        (xx, xy), (_, yy) = self.covariance[:2, :2].tolist()
        return math.sqrt((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))

    def same_place(self, T: Transform) -> bool:
        return bool(self.same_places(T[None])[0])

    def same_places(self, stack: Transform) -> Array:
        close = ((stack[:, :3, 3] - self.T[:3, 3]) ** 2).sum(axis=1) < SAME_METRES**2
        aligned = (stack[:, :3, :3] * self.T[:3, :3]).sum(axis=(1, 2)) > 1 + 2 * math.cos(SAME_RADIANS)
        return np.asarray(close & aligned)

    def then(self, motion: "Gaussian") -> "Gaussian":
        """After a motion that is given in the robot's own frame."""
        T = self.T @ motion.T
        x, y, z = (T[:3, 3] - self.T[:3, 3]).tolist()
        lever, turn = np.eye(6), np.zeros((6, 6))
        lever[:3, 3:] = (0, z, -y), (-z, 0, x), (y, -x, 0)
        turn[:3, :3] = turn[3:, 3:] = self.T[:3, :3]
        return Gaussian(T, lever @ self.covariance @ lever.T + turn @ motion.covariance @ turn.T)

    def surprise(self, match: Match) -> float:
        """The squared Mahalanobis distance to a match."""
        error = difference(match.T_map_base, self.T)
        return float(error @ np.linalg.solve(self.covariance + match.covariance, error))

    def fused(self, match: Match, novelty: float) -> "Gaussian":
        """A Kalman update in which a repeated view (`novelty` 0) still refines the pose, but adds no certainty."""
        error, prior = difference(match.T_map_base, self.T), self.covariance
        if error @ np.linalg.solve(prior + match.covariance, error) > GATE:
            # Widened only along what the match has measured, so that a corridor's free axis stays with odometry.
            prior = prior + np.diag((0.1 * np.linalg.solve(0.1 * np.eye(6) + match.covariance, error)) ** 2)
        root = np.linalg.cholesky(prior)
        whiten = np.linalg.inv(root)
        variances, axes = np.linalg.eigh(whiten @ match.covariance @ whiten.T)
        strength = 1 / np.maximum(variances, 1e-12)  # of the match against the prior, axis by axis
        weight = strength * np.clip(strength, novelty, 1.0)
        change = root @ axes @ (weight / (1 + weight) * (axes.T @ whiten @ error))
        scaled = root @ axes / np.sqrt(np.maximum(strength, 1) + novelty * np.minimum(strength, 1))
        return Gaussian(moved(self.T, change), scaled @ scaled.T)
