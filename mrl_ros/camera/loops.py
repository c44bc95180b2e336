"""Cameras with depth or stereo behind the team's protocol."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from mrl_ros.camera import loops_shape, pnp
from mrl_ros.camera.lens import lengths, unit
from mrl_ros.camera.loops_landmarks import pack_landmarks
from mrl_ros.camera.loops_shot import Shot, shot_of
from mrl_ros.camera.pairs import match_descriptors
from mrl_ros.frames import Frame, LensFrame
from mrl_ros.geometry import Array, Transform, inverse, separation
from mrl_ros.results import Match

RECENT = 3  # keyframes that an image is matched with
CLOSE_MISS = 0.06  # radians
SIGMAS = 3.5  # of the guess; what is further off is a look-alike, or is moving
FEWEST, PLENTY = 15, 200  # matches that agree
TRIES = 300


class CameraScout:
    PLANAR = False
    stride = 0.4, 0.25
    span = 4.0
    unpack = staticmethod(loops_shape.CameraShape)
    resemblance = staticmethod(loops_shape.resemblance)

    def __init__(self) -> None:
        self._waiting: dict[tuple[str, str], Frame] = {}  # the newest frame of each sensor, until its partner comes
        self._recent: deque[tuple[Array, Array, Array]] = deque(maxlen=RECENT)  # descriptors, points and their slack

    def look(self, frame: Frame) -> Shot | None:
        if not isinstance(frame, LensFrame):
            return None
        self._waiting.pop((frame.sensor, frame.frame_id), None)
        for name, earlier in self._waiting.items():
            if shot := shot_of(earlier, frame):
                del self._waiting[name]
                return shot
        self._waiting[frame.sensor, frame.frame_id] = frame
        return None

    def locate(self, sight: Shot, guess: Transform, covariance: Array) -> Match | None:
        if not self._recent:
            return None
        seen, parts, T_guess = sight.sight, [], guess @ sight.T_base_camera
        for descriptors, points, slack in self._recent:
            pairs, ratios = match_descriptors(seen.features.descriptors, descriptors)
            parts.append((pairs[:, 0], points[pairs[:, 1]], slack[pairs[:, 1]], ratios))
        rows, points, slack, ratios = map(np.concatenate, zip(*parts, strict=True))
        ties = pnp.Ties(seen.rays[rows], points, slack, seen.noise[rows], np.full(len(rows), np.nan))
        ties = pnp.Ties(*(part[np.argsort(ratios)] for part in ties))
        misses = lengths(unit((ties.points - T_guess[:3, 3]) @ T_guess[:3, :3]) - ties.rays)
        # Near the guess first: someone who walks by may carry more matches than the room behind.
        for widest in (CLOSE_MISS, SIGMAS * np.sqrt(covariance[5, 5])):
            T = pnp.find_pose(ties.where(misses < widest), T_guess[:3, 3], TRIES)
            agreeing = ties.where(np.zeros(len(rows), bool) if T is None else ties.misses(T) < pnp.GATE)
            if T is not None and (count := len(np.unique(agreeing.rays[:, 0]))) >= FEWEST:
                T = pnp.refine(T, agreeing)
                T_path_base, spread = loops_shape.carried(T, pnp.covariance(T, agreeing), inverse(sight.T_base_camera))
                if separation(T_path_base, guess)[0] < SIGMAS * np.sqrt(covariance[0, 0]):
                    return Match(T_path_base, spread, 1.0, min(count / PLENTY, 1.0), 0.0, 0.0)
        return None

    def keep(self, sight: Shot, T_path_base: Transform) -> None:
        (known, points, errors), T = sight.landmarks, T_path_base @ sight.T_base_camera
        arms = points @ T[:3, :3].T
        self._recent.append((sight.sight.features.descriptors[known], arms + T[:3, 3], arms * errors[:, None]))

    def forget(self) -> None:
        self._recent.clear()

    def pack(self, sights: Sequence[Shot], T_patch_base: Transform) -> tuple[bytes, bytes]:
        geometry = pack_landmarks(sights, T_patch_base)
        return loops_shape.CameraShape(geometry).descriptor(), geometry
