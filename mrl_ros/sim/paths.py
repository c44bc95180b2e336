"""Given paths, which may climb."""

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from mrl_ros.geometry import Array, Transform

FINE = 0.01  # metres between the points of the smoothed line
ROUNDING = 0.35  # metres, one sigma; a right angle is cut by 0.2 m


def along(waypoints: Array, stride: float) -> Transform:
    """A `T_map_base` every `stride` metres through rows of x, y and z, facing ahead and with the corners rounded."""
    line = _resampled(np.asarray(waypoints, float), FINE)
    line = _resampled(ndimage.gaussian_filter1d(line, ROUNDING / FINE, axis=0, mode="nearest"), FINE)
    at = np.arange(0, len(line) - 1, stride / FINE)
    positions, ahead = (_interpolated(at, np.arange(len(line)), rows) for rows in (line, np.gradient(line, axis=0)))
    yaw, pitch = np.arctan2(ahead[:, 1], ahead[:, 0]), -np.arctan2(ahead[:, 2], np.hypot(*ahead[:, :2].T))
    T_map_base = np.tile(np.eye(4), (len(at), 1, 1))
    T_map_base[:, :3, :3] = Rotation.from_euler("ZY", np.column_stack((yaw, pitch))).as_matrix()
    T_map_base[:, :3, 3] = positions
    return T_map_base


def _resampled(points: Array, spacing: float) -> Array:
    lengths = np.cumsum(np.linalg.norm(np.diff(points, axis=0, prepend=points[:1]), axis=1))
    return _interpolated(np.arange(0, lengths[-1], spacing), lengths, points)


def _interpolated(at: Array, known: Array, rows: Array) -> Array:
    return np.column_stack([np.interp(at, known, column) for column in rows.T])
