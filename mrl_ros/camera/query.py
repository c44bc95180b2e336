"""One image, ready to be matched with a map's landmarks."""

from dataclasses import replace

import numpy as np

from mrl_ros.camera.atlas import Atlas, Scene
from mrl_ros.camera.compression import projected
from mrl_ros.camera.features import Features
from mrl_ros.camera.models import Models
from mrl_ros.camera.nearest import feature_grid, most_similar_near
from mrl_ros.camera.pairs import distance_ratio, one_each
from mrl_ros.camera.pnp import Ties
from mrl_ros.camera.sight import Sight
from mrl_ros.geometry import Array


class Query:
    def __init__(self, sight: Sight, atlas: Atlas, models: Models) -> None:
        self.sight, self.lens, self.atlas, self.models = sight, sight.lens, atlas, models
        self._matched: dict[int, tuple[Scene, Array]] = {}
        self.features = replace(sight.features, descriptors=projected(sight.features.descriptors, atlas.projection))
        self._grid = feature_grid(sight.rays, sight.sizes, self.features.descriptors)

    def ties(self, scene: Scene, pairs: Array) -> Ties:
        """`pairs` are rows of a feature and an index into the scene."""
        sight, (ours, theirs) = self.sight, pairs.T
        slack = scene.outlooks[theirs] * scene.range_errors[theirs, None]
        noise, ranges = np.hypot(sight.noise[ours], scene.ray_error), scene.sizes[theirs] / sight.sizes[ours]
        return Ties(sight.rays[ours], scene.points[theirs], slack, noise, ranges)

    def matched_with(self, keyframe: int) -> tuple[Scene, Array]:
        """All that one keyframe shows, bare rays too, and the pairs that the matcher finds with it, best first."""
        if keyframe not in self._matched:
            landmarks, pixels = self.atlas.sightings(keyframe)
            scene, unknown = self.atlas.unpack(landmarks, [keyframe]), np.full(len(landmarks), np.nan)
            theirs = Features(pixels.astype(float), unknown, unknown, scene.descriptors)
            self._matched[keyframe] = scene, self.models.match(self.features, theirs)[0]
        return self._matched[keyframe]

    def pairs_near(self, scene: Scene, which: Array, points: Array, radii: Array, ratio: float) -> Array:
        """Pairs for `which` landmarks, within `radii` of their `points` in the camera's frame. Best first."""
        which = np.ascontiguousarray(which)  # another layout would be compiled anew, in the middle of a drive
        best, values = most_similar_near(self._grid, points, radii, scene.sizes, scene.descriptors, which)
        ratios = distance_ratio(values[:, 0], np.maximum(values[:, 1], 0.7 * self.atlas.similar))
        found = np.flatnonzero((values[:, 0] > self.atlas.similar) & (ratios < ratio))
        found = found[one_each(best[found], ratios[found])]
        return np.column_stack([best[found], which[found]])
