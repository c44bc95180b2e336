"""From a rough pose to an exact one, by looking for the landmarks where they should appear."""

from typing import NamedTuple

import numpy as np

from mrl_ros.camera import pnp, relative
from mrl_ros.camera.atlas import Scene, familiarity, joined
from mrl_ros.camera.query import Query
from mrl_ros.camera.sight import NOISE_PER_SIZE, NOISE_PIXELS, USUAL_SIZE
from mrl_ros.geometry import Array, Transform

KEYFRAMES, LEAST_OVERLAP, GOOD_OVERLAP = 6, 0.01, 0.2
WIDEST = 0.5  # radians around a landmark's predicted place
WIDE_RATIO = 0.9
WIDE_LANDMARKS, WIDE_TRIES = 1500, 800
ROUNDS = (2.0, 1.2)  # the gates within which landmarks are looked for
UNFAMILIAR = 0.01
SMALLEST_PIXELS = 1.0
MOST_SLIDE = 0.03  # of its range, by which a landmark is looked for along its ray; more would only let chance in


class Fix(NamedTuple):
    T_map_camera: Transform
    ties: pnp.Ties  # that agree with the pose
    pairs: Array  # of each, the feature and the landmark
    expected_pixels: Array  # where landmarks should be seen
    expected_weights: Array  # and how likely each is to be recognized, up to a common factor
    ray_error: float


def scene_at(query: Query, T_map_camera: Transform) -> Scene:
    keyframes, shares = query.atlas.overlapping(T_map_camera, query.lens)
    solid = ~query.atlas.sparse[keyframes]
    scene = query.atlas.scene(keyframes[shares > LEAST_OVERLAP][:KEYFRAMES])
    if solid.all() or (shares[solid] > GOOD_OVERLAP).any():
        return scene
    crossed = (relative.crossed_scene(query, k, T_map_camera) for k in relative.bare_keyframes(query, T_map_camera))
    return joined([scene, *filter(None, crossed)])


def found_near(query: Query, scene: Scene, T_map_camera: Transform, metres: float, radians: float) -> Transform | None:
    """The pose that most matches agree with, given that it is about this near to a guess."""
    offsets = scene.points - T_map_camera[:3, 3]
    which = np.argsort(-familiarity(offsets, scene.outlooks))[:WIDE_LANDMARKS]
    points = offsets[which] @ T_map_camera[:3, :3]
    radii = np.minimum(radians + metres / np.linalg.norm(points, axis=1), WIDEST)
    pairs = query.pairs_near(scene, which, points, radii, WIDE_RATIO)
    return pnp.find_pose(query.ties(scene, pairs), T_map_camera[:3, 3], WIDE_TRIES)


def settled(query: Query, scene: Scene, T_map_camera: Transform, rounds: tuple[float, ...] = ROUNDS) -> Fix:
    lens, offsets = query.lens, scene.points - T_map_camera[:3, 3]
    pixels, ranges = lens.pixels(offsets @ T_map_camera[:3, :3]), np.linalg.norm(offsets, axis=1)
    sizes = np.nan_to_num(scene.sizes / ranges * lens.focal, nan=USUAL_SIZE)
    weights = familiarity(offsets, scene.outlooks)
    which = np.flatnonzero(np.isfinite(pixels[:, 0]) & (weights > UNFAMILIAR) & (sizes > SMALLEST_PIXELS))
    noise = np.hypot((NOISE_PIXELS + NOISE_PER_SIZE * sizes[which]) / lens.focal, scene.ray_error)
    sideways = np.linalg.norm(np.cross(scene.outlooks[which], offsets[which]), axis=1) / ranges[which] ** 2
    radii = pnp.GATE * np.hypot(noise, sideways * np.minimum(scene.range_errors[which], MOST_SLIDE))
    for gates in rounds:
        points = (scene.points[which] - T_map_camera[:3, 3]) @ T_map_camera[:3, :3]
        pairs = query.pairs_near(scene, which, points, gates * radii, 1.0)
        ties = query.ties(scene, pairs)
        T_map_camera = pnp.refine(T_map_camera, ties, pnp.STEPS // len(rounds) + 1)
    agree = ties.misses(T_map_camera) < pnp.GATE
    pairs = np.column_stack([pairs[agree, 0], scene.landmarks[pairs[agree, 1]]])
    return Fix(T_map_camera, ties.take(agree), pairs, pixels[which], weights[which], scene.ray_error)
