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
    T = np.zeros((len(poses), 4, 4))
    T[:, 2, 2] = T[:, 3, 3] = 1.0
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
    """Covariances of x, y and yaw as 6x6, for a pose that is sure to lie in the plane."""
    covariance = np.zeros((*planar.shape[:-2], 6, 6))
    covariance[(..., *PLANAR_BLOCK)] = planar
    covariance[..., (2, 3, 4), (2, 3, 4)] = 1e-8
    return covariance


def difference(T: Transform, T_reference: Transform) -> Array:
    """The shift and the rotation vector, along the parent's axes, that take the reference to `T`."""
    R = T[:3, :3] @ T_reference[:3, :3].T
    axis = np.array([R[2, 1] - R[1, 2], R[0, 2] - R[2, 0], R[1, 0] - R[0, 1]]) / 2
    sin, cos = math.hypot(*axis), (R[0, 0] + R[1, 1] + R[2, 2] - 1) / 2
    if sin < 1e-9 and cos < 0:
        axis, sin = mat2quat(R)[1:] * 1e-9, 1e-9  # half a turn hides its axis from the sine
    return np.concatenate([T[:3, 3] - T_reference[:3, 3], axis * (math.atan2(sin, cos) / sin if sin else 0.0)])


def moved(T: Transform, change: Array) -> Transform:
    """Undoes `difference`."""
    angle = math.hypot(*change[3:])
    result = T.copy()
    result[:3, 3] += change[:3]
    if angle:
        result[:3, :3] = quat2mat((math.cos(angle / 2), *(change[3:] * (math.sin(angle / 2) / angle)))) @ T[:3, :3]
    return result
