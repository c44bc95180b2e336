"""Finds one patch of images in another.

A descriptor is the codes of the patch's best landmarks, so robots need no vocabulary or model in common.
"""

import math

import numpy as np

from mrl_ros.camera import pnp
from mrl_ros.camera.lens import lengths, unit
from mrl_ros.camera.loops_landmarks import CODE, unpack_landmarks
from mrl_ros.camera.pairs import match_descriptors
from mrl_ros.geometry import Array, Transform
from mrl_ros.lidar.voxels import one_per_voxel
from mrl_ros.results import Match

DESCRIBED = 48  # landmarks
RATIO, TELLING_RATIO = 0.9, 0.75
FAMILIAR = 0, 2.5, 24  # of a descriptor's landmarks are found again: nowhere, by chance, and at best
RIVALS = 3
LEAST_ERROR = 0.02  # metres; a patch is not quite rigid
CATCH = 0.6  # metres by which a guess may misplace a landmark
CLUSTER = 0.3  # metres; matches that are closer together count as one
SAME_VIEW, IN_VIEW = 0.3, 0.5  # radians: of parallax, and from the optical axis
LEAST_SHARE, USUAL_SHARE = 0.04, 0.35  # of the landmarks that both must have seen, those that are found again


class CameraShape:
    def __init__(self, geometry: bytes) -> None:
        self.marks = marks = unpack_landmarks(geometry)
        self.points, self.slack = marks.points, (marks.points - marks.origins) * marks.errors[:, None]
        self.eye = marks.origins.mean(axis=0) if len(marks.points) else np.zeros(3)

    def descriptor(self) -> bytes:
        return bytes(self.marks.codes[one_per_voxel(self.points, CLUSTER)[:DESCRIBED]].tobytes())

    def index(self) -> Array:
        return self.marks.codes

    def search(self, other: "CameraShape", descriptor: bytes) -> Transform:
        """Each pose takes its matches away, so that a repeated pattern shows as a rival."""
        ties, poses = self._ties(other), list[Transform]()
        while len(poses) < RIVALS and (T := pnp.find_pose(ties, self.eye)) is not None:
            poses.append(T @ _shift(-other.eye))
            ties = ties.where(ties.misses(T) > pnp.GATE)
        return np.reshape(poses, (-1, 4, 4))

    def match(self, other: "CameraShape", guesses: Transform) -> list[Match]:
        ties = self._ties(other)
        matches = [self._judged(other, ties, guess) for guess in guesses]
        return sorted(matches, key=lambda match: -match.evidence)

    def _judged(self, other: "CameraShape", ties: pnp.Ties, guess: Transform) -> Match:
        T = guess @ _shift(other.eye)
        near = ties.where(_gaps(ties, T) < CATCH + 2 * lengths(ties.slack))
        found = pnp.find_pose(near, T[:3, 3], 300)
        T = T if found is None else found
        tolerance = pnp.GATE * np.hypot(lengths(ties.slack), ties.noise * ties.ranges)
        agreeing = ties.where((ties.misses(T) < pnp.GATE) & (_gaps(ties, T) < tolerance))
        T = pnp.refine(T, agreeing)
        T_this_other, covariance = carried(T, pnp.covariance(T, agreeing), _shift(-other.eye))
        count, expected = len(one_per_voxel(agreeing.points, CLUSTER)), self._expected(other, T_this_other)
        missing = max(0.0, LEAST_SHARE * expected - count)
        fit = min(count / (USUAL_SHARE * expected + 1), 1.0)  # one poster in two rooms matches, but little else does
        return Match(
            T_this_other, covariance, max(2.5 * math.sqrt(count) - 6, 0.0) * fit**2 - 1.5 * missing, fit, 0.0, 0.0
        )

    def _ties(self, other: "CameraShape") -> pnp.Ties:
        """The other's landmarks as rays from the middle of its cameras."""
        theirs, ours = match_descriptors(_signs(other.marks.codes), _signs(self.marks.codes), RATIO)[0].T
        arms, errors = other.points[theirs] - other.eye, np.hypot(lengths(other.slack[theirs]) / 2, LEAST_ERROR)
        return pnp.Ties(unit(arms), self.points[ours], self.slack[ours], errors / lengths(arms), lengths(arms))

    def _expected(self, other: "CameraShape", T: Transform) -> int:
        """How many of the other's landmarks one of our cameras would have had in view, from about the same side."""
        points, origins = (each @ T[:3, :3].T + T[:3, 3] for each in (other.points, other.marks.origins))
        views = np.unique(np.hstack([self.marks.origins, self.marks.axes]), axis=0)
        ours, theirs = unit(points[:, None] - views[:, :3]), unit(points - origins)[:, None]
        nearby = lengths(origins[:, None] - views[:, :3]) < SAME_VIEW * lengths(points - origins)[:, None]
        shared = nearby & (lengths(ours - theirs) < SAME_VIEW) & (lengths(ours - views[:, 3:]) < IN_VIEW)
        return len(one_per_voxel(points[shared.any(axis=1)], CLUSTER))


def resemblance(index: Array, descriptor: bytes) -> float:
    codes = np.frombuffer(descriptor[: len(descriptor) // CODE * CODE], np.uint8).reshape(-1, CODE)
    found = len(match_descriptors(_signs(codes), _signs(index), TELLING_RATIO)[0])
    return float(np.interp(found, FAMILIAR, (0.0, 0.5, 1.0)))


def carried(T: Transform, covariance: Array, T_this_next: Transform) -> tuple[Transform, Array]:
    """The pose and covariance of a frame that is fixed to this one."""
    lever = np.eye(6)
    lever[:3, 3:] = np.cross(T[:3, :3] @ T_this_next[:3, 3], np.eye(3))
    return T @ T_this_next, lever @ covariance @ lever.T


def _signs(codes: Array) -> Array:
    """As unit vectors."""
    return np.asarray((2 * np.unpackbits(codes, axis=1).astype(np.float32) - 1) / math.sqrt(8 * CODE))


def _gaps(ties: pnp.Ties, T: Transform) -> Array:
    return lengths((ties.rays * ties.ranges[:, None]) @ T[:3, :3].T + T[:3, 3] - ties.points)


def _shift(offset: Array) -> Transform:
    T = np.eye(4)
    T[:3, 3] = offset
    return T
