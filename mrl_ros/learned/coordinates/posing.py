"""From the points that the head predicts to poses, and what speaks for each."""

from typing import NamedTuple

import numpy as np

from mrl_ros.camera import pnp
from mrl_ros.geometry import Array, Transform
from mrl_ros.learned.coordinates.head import Modes

NOISE = 0.008  # radians, one sigma of a good patch
AGREES, DRAWS = 3.75, 5.0  # sigmas within which a patch supports a pose, and still pulls at it
TRIES, MOST_PLACES, ROUNDS = 600, 3, 2
UNLIKELY = 0.03  # a share of a patch's probability


class Fix(NamedTuple):
    T_map_camera: Transform
    ties: pnp.Ties  # that agree
    agreement: float  # their share of the patches
    score: float  # and their usual score


class Predictions:
    def __init__(self, rays: Array, modes: Modes) -> None:
        order = np.argsort(-(modes.scores * modes.shares).ravel())[: int((modes.shares > UNLIKELY).sum())]
        self._count, self._patches, self._scores = len(rays), order % max(len(rays), 1), modes.scores.ravel()[order]
        points, self._shares = modes.points.reshape(-1, 3)[order], modes.shares.ravel()[order]
        noise, unknown = np.full(len(order), NOISE), np.full(len(order), np.nan)
        self._ties = pnp.Ties(rays[self._patches], points, np.zeros_like(points), noise, unknown)

    def poses(self) -> list[Transform]:
        """Each from what the ones before it leave unexplained, so that look-alike places all show."""
        poses: list[Transform] = []
        left = self._ties
        while len(poses) < MOST_PLACES and len(left.rays) >= pnp.FEWEST:
            if (T := pnp.find_pose(left, np.median(left.points, axis=0), TRIES)) is None:
                break
            poses.append(T := self.refined(T))
            left = left.where(left.misses(T) > 3 * DRAWS)
        return poses

    def refined(self, T_map_camera: Transform) -> Transform:
        """A patch that could as well be elsewhere, as on a blank wall, counts less."""
        weighted = self._ties._replace(noise=NOISE / self._shares)
        for _ in range(ROUNDS):
            T_map_camera = pnp.refine(T_map_camera, weighted.where(self._within(T_map_camera, DRAWS)))
        return T_map_camera

    def at(self, T_map_camera: Transform) -> Fix:
        agree = self._within(T_map_camera, AGREES)
        score = float(np.median(self._scores[agree])) if agree.any() else 0.0
        return Fix(T_map_camera, self._ties.where(agree), float(agree.sum() / max(self._count, 1)), score)

    def _within(self, T_map_camera: Transform, sigmas: float) -> Array:
        """At most one guess of each patch."""
        near, chosen = np.flatnonzero(self._ties.misses(T_map_camera) < sigmas), np.zeros(len(self._patches), bool)
        chosen[near[np.unique(self._patches[near], return_index=True)[1]]] = True
        return chosen
