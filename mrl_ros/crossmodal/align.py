"""Moves a camera until the edges of the drawn cloud lie on those of its image."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from mrl_ros.camera.layer import NO_FIX
from mrl_ros.crossmodal.edges import depth_edges, shade_edges
from mrl_ros.crossmodal.patches import Patches
from mrl_ros.crossmodal.surface import Pinhole, Surface
from mrl_ros.geometry import Array, Transform, moved

DEPTH_WEIGHT = 0.7  # against the shade
FEWEST_PATCHES = 8
ROUGH_PATCH, FINE_PATCH = (8, 20), (12, 6)  # side and reach; the rough ones are in an image of half the size
TRIES, BROOD = 8000, 16
NEARBY_TRIES, NEARBY = 1500, 4.0  # pixels
CLIMB = (64, 0.7), (2, 0.5), (2, 0.4), (2, 0.3), (1, 0.2)  # one in how many poses go on, and their stride in pixels
PROBES = 0.5, 0.35, 0.3  # pixels
FLATTEST, LONGEST_STEP = 0.02, 0.8
CAUTION = 5.0  # sigmas are this much larger than if the patches erred independently
SOUGHT_AGAIN = 2
HOPELESS, AMPLE = 3.0, 12.0  # supports between which a second drawing is worth its time

_RANDOM = np.random.default_rng(0)
_TRIES = _RANDOM.uniform(-1, 1, (TRIES, 6)) * _RANDOM.uniform(0.1, 1, (TRIES, 1))  # small errors are the commoner
_STRIDES = _RANDOM.normal(size=(len(CLIMB), TRIES // CLIMB[0][0], BROOD, 6)) * (np.arange(BROOD) > 0)[:, None]
_PROBES = np.vstack([half := _RANDOM.normal(size=(100, 6)), -half])
_TO_QUADRIC = np.linalg.pinv(np.c_[_PROBES, np.einsum("ni,nj->nij", _PROBES, _PROBES).reshape(-1, 36), np.ones(200)])


class Placed(NamedTuple):
    T_cloud_camera: Transform
    support: float
    patches: int  # that the cloud had to show
    covariance: Array = NO_FIX


class Overlay:
    """The cloud as drawn from one pose, over the edges that are `seen`."""

    def __init__(self, surface: Surface, camera: Pinhole, seen: Array, T_cloud_camera: Transform) -> None:
        self.camera, self.seen, self.T_cloud_camera = camera, seen, T_cloud_camera
        self.drawing = surface.draw(T_cloud_camera, camera)
        self.drawn = shade_edges(self.drawing) + np.float32(DEPTH_WEIGHT) * depth_edges(self.drawing)
        self._to_cloud = np.kron(np.eye(2), T_cloud_camera[:3, :3])

    @cached_property
    def _nearness(self) -> Array:
        """An outline moves with its nearer side."""
        return np.asarray(cv2.dilate(self.drawing.nearness, np.ones((3, 3), np.uint8)))

    def searched(self, extent: Array) -> Placed:
        """The best pose within this much along and about each of the cloud's axes, to about a pixel."""
        seen, drawn = (cv2.pyrDown(edges) for edges in (self.seen, self.drawn))
        patches = Patches(seen, drawn, self._nearness[::2, ::2], self.camera.scaled(0.5), *ROUGH_PATCH)
        if len(patches) < FEWEST_PATCHES:
            return Placed(self.T_cloud_camera, 0.0, len(patches))
        return self._placed(patches, _climbed(patches, (_TRIES * extent) @ self._to_cloud))

    def polished(self) -> Placed:
        """The top of the nearest peak, by Newton's method on a quadric through scores around it."""
        patches = Patches(self.seen, self.drawn, self._nearness, self.camera, *FINE_PATCH)
        if len(patches) < FEWEST_PATCHES:
            return Placed(self.T_cloud_camera, 0.0, len(patches))
        steps = patches.pixel_steps()
        change = _climbed(patches, NEARBY * _TRIES[:NEARBY_TRIES] @ steps)
        for radius in PROBES:
            terms = _TO_QUADRIC @ patches.scores(change + radius * _PROBES @ steps)
            bends, axes = np.linalg.eigh(-2 * terms[6:42].reshape(6, 6) / radius**2)
            slopes = terms[:6] @ axes / radius
            change += slopes / np.maximum(bends, np.abs(slopes) / LONGEST_STEP + FLATTEST) @ axes.T @ steps
        # A matched filter's log-likelihood is half its squared score.
        score = float(patches.scores(change[None])[0])
        root = self._to_cloud @ steps.T @ axes * CAUTION / np.sqrt(np.maximum(bends, FLATTEST) * max(score, 1.0))
        return self._placed(patches, change)._replace(covariance=root @ root.T)

    def _placed(self, patches: Patches, change: Array) -> Placed:
        return Placed(moved(self.T_cloud_camera, self._to_cloud @ change), patches.support(change), len(patches))


def _climbed(patches: Patches, changes: Array) -> Array:
    """The best change that the best of these lead to."""
    scores, steps = patches.scores(changes), patches.pixel_steps()
    for (share, stride), strides in zip(CLIMB, _STRIDES, strict=True):
        kept = len(changes) // share
        broods = changes[np.argsort(-scores)[:kept], None] + stride * strides[:kept] @ steps
        each = patches.scores(broods.reshape(-1, 6)).reshape(kept, BROOD)
        changes, scores = broods[np.arange(kept), each.argmax(axis=1)], each.max(axis=1)
    return np.asarray(changes[scores.argmax()])


def aligned(overlay: Callable[[Transform], Overlay], starts: Transform, extent: Array) -> Placed:
    """The best pose within `extent` of any start. The best of several are sought again, being drawn from afar."""
    found = sorted((overlay(T).searched(extent) for T in starts), key=lambda placed: -placed.support)
    if len(starts) > 1:
        found = [overlay(placed.T_cloud_camera).searched(extent / 2) for placed in found[:SOUGHT_AGAIN]]
    return max((polished(overlay, placed.T_cloud_camera) for placed in found), key=lambda placed: placed.support)


def polished(overlay: Callable[[Transform], Overlay], T_cloud_camera: Transform) -> Placed:
    placed = overlay(T_cloud_camera).polished()
    return overlay(placed.T_cloud_camera).polished() if HOPELESS < placed.support < AMPLE else placed
