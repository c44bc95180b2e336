"""Rigid transforms as 4x4 matrices, and planar poses as x, y, yaw."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from transforms3d.quaternions import mat2quat, quat2mat

Array: TypeAlias = NDArray[Any]
Transform: TypeAlias = NDArray[np.float64]

# Where x, y and yaw stand in a 6x6 covariance in ROS order.
PLANAR_BLOCK = np.ix_((0, 1, 5), (0, 1, 5))


def from_planar(x: float, y: float, yaw: float) -> Transform:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0, x], [sin, cos, 0.0, y], [0.0, 0.0, 1.0, 0.0], [0.0, 0.0, 0.0, 1.0]])


def to_planar(T: Transform) -> Array:
    """x, y and yaw of one transform, or a row of them for each in a stack."""
    planar = T[..., :3, 3].copy()
    planar[..., 2] = np.arctan2(T[..., 1, 0], T[..., 0, 0])
    return planar


def stack_from_planar(poses: Array) -> Transform:
    T = np.tile(np.eye(4), (len(poses), 1, 1))
    T[:, 0, 0] = T[:, 1, 1] = np.cos(poses[:, 2])
    T[:, 1, 0] = np.sin(poses[:, 2])
    T[:, 0, 1] = -T[:, 1, 0]
    T[:, :2, 3] = poses[:, :2]
    return T


def from_row(row: Sequence[float] | Array) -> Transform:
    """From x y z qx qy qz qw."""
    x, y, z, qx, qy, qz, qw = row
    T = np.eye(4)
    T[:3, :3] = quat2mat((qw, qx, qy, qz))
    T[:3, 3] = x, y, z
    return T


def to_row(T: Transform) -> list[float]:
    """To x y z qx qy qz qw."""
    qw, qx, qy, qz = mat2quat(T[:3, :3]).tolist()
    return [*T[:3, 3].tolist(), qx, qy, qz, qw]


def inverse(T: Transform) -> Transform:
    inverted = np.eye(4)
    inverted[:3, :3] = T[:3, :3].T
    inverted[:3, 3] = -T[:3, 3] @ T[:3, :3]
    return inverted


def separation(A: Transform, B: Transform) -> tuple[float, float]:
    """Metres and radians between two poses."""
    cos = (float(np.vdot(A[:3, :3], B[:3, :3])) - 1) / 2
    return math.dist(A[:3, 3], B[:3, 3]), math.acos(max(-1.0, min(1.0, cos)))


def spatial_covariance(planar: Array) -> Array:
    """A 3x3 covariance of x, y and yaw as 6x6."""
    covariance = np.zeros((6, 6))
    covariance[PLANAR_BLOCK] = planar
    return covariance
