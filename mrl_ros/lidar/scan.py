"""A frame as the search and the matcher use it: de-skewed, thinned, levelled and put in a useful order."""

import math
from dataclasses import dataclass

import numpy as np

from mrl_ros.frames import LidarFrame
from mrl_ros.geometry import Array, Transform, inverse
from mrl_ros.lidar.levels import bare_points, lowest_plane, tilts
from mrl_ros.lidar.voxels import column_numbers, one_per_voxel

MAX_RAW = 16_000  # more points than these add nothing once they are thinned
NEAREST, FARTHEST = 0.5, 100.0  # metres; what is nearer is the robot itself
MIN_POINTS = 60
PLANE_POINTS, PLANE_SHARE = 300, 0.04
COLUMN, IN_PLANE = 0.4, 0.25  # metres
LEVEL_EVERY = 4  # floor and ceiling get one point in this many: they say little about where the robot is

# How a turn of the sensor shifts the base, for an arm along each axis.
_LEVER = np.pad(np.cross(np.eye(3)[:, None], np.eye(3)), ((0, 0), (0, 3), (3, 0))).reshape(3, 36)


@dataclass(frozen=True, eq=False)
class Scan:
    """In the level frame: at the sensor, with z along the floor's normal."""

    points: Array  # float32; any first few are a fair sample
    level: Array  # whether each is part of the floor or the ceiling
    height: float  # of the sensor above the floor
    T_base_level: Transform

    def for_base(self, T_parent_level: Transform, covariance: Array) -> tuple[Transform, Array]:
        """The base's pose and covariance, from those of the level frame. Also for stacks."""
        T_parent_base = T_parent_level @ inverse(self.T_base_level)
        arm = T_parent_base[..., :3, 3] - T_parent_level[..., :3, 3]
        lever = np.eye(6) + (arm @ _LEVER).reshape(covariance.shape)
        return T_parent_base, lever @ covariance @ lever.swapaxes(-1, -2)


def in_range(points: Array) -> Array:
    squared = np.einsum("ij,ij->i", points, points)
    return np.asarray((squared > NEAREST**2) & (squared < FARTHEST**2))


def deskewed(frame: LidarFrame, chosen: Array) -> Array:
    """The chosen points, where the sensor would have seen them at the frame's stamp."""
    points = frame.points.take(chosen, axis=0)
    if frame.times is None or frame.twist is None:
        return points
    R, lever = frame.T_base_sensor[:3, :3], frame.T_base_sensor[:3, 3]
    speed = ((frame.twist[:3] + np.cross(frame.twist[3:], lever)) @ R).astype(np.float32)
    spin = np.cross(frame.twist[3:] @ R, np.eye(3)).astype(np.float32)
    seconds = frame.times[chosen, None]
    velocity = points @ spin + speed
    return np.asarray(points + seconds * (velocity + seconds / 2 * (velocity @ spin)))


def thinned(frame: LidarFrame, size: float) -> Array:
    """One de-skewed point for each voxel, in the sensor's frame and in an order that mixes them."""
    points = deskewed(frame, _spread(len(frame.points), MAX_RAW))
    points = points.compress(in_range(points), axis=0)
    firsts = one_per_voxel(points, size)
    return points.take(firsts[_spread(len(firsts), MAX_RAW)], axis=0)


def scan_from(frame: LidarFrame, points: Array) -> Scan:
    """From the frame's thinned points."""
    R_base_upright = np.eye(3) if frame.up is None or frame.up[2] < -0.99 else tilts(frame.up[None])[0]
    points = points @ (frame.T_base_sensor[:3, :3].T @ R_base_upright).astype(np.float32)
    bare = bare_points(column_numbers(points, COLUMN)[0], points[:, 2].copy())
    sample, flip = points[:PLANE_POINTS], np.array([1, 1, -1], np.float32)
    floor, ceiling = (lowest_plane(side, bare[:PLANE_POINTS]) for side in (sample, sample * flip))
    level, up, most = np.zeros(len(points), bool), np.array([0.0, 0.0, 1.0]), 0.0
    for (a, b, c, count), side, trust in ((floor, 1, 3), (ceiling, -1, 1)):
        if count > PLANE_SHARE * len(sample):
            level |= np.abs(points @ np.array([-a, -b, side], np.float32) - c) < IN_PLANE
            if trust * count > most:
                up, most = np.array([-a * side, -b * side, 1.0]), trust * count
    R_upright_level = tilts(up[None] / np.linalg.norm(up))[0]
    points = points @ R_upright_level.astype(np.float32)
    if floor[3] > PLANE_SHARE * len(sample):
        height = -floor[2] * R_upright_level[2, 2]
    else:
        height = max(frame.T_base_sensor[2, 3], -np.sort(points[:PLANE_POINTS, 2])[len(sample) // 50])
    T_base_level = frame.T_base_sensor.copy()
    T_base_level[:3, :3] = R_base_upright @ R_upright_level
    turns = np.where(level, np.cumsum(level) * (LEVEL_EVERY - 1), np.cumsum(~level))
    order = np.argsort(np.minimum(turns, 0xFFFF).astype(np.uint16), kind="stable")
    return Scan(points.take(order, axis=0), level[order], float(height), T_base_level)


def _spread(count: int, most: int) -> Array:
    """Distinct indices, of which any first few cover the whole range evenly."""
    step = round(0.618034 * count)
    while math.gcd(step, count) > 1:
        step += 1
    return np.arange(min(count, most)) * step % max(count, 1)
