"""Stacks of transforms and their twists, in SE(2) or SE(3). A twist has its shift first, as in ROS."""

import numpy as np

from mrl_ros.geometry import Array, Transform


def inverses(T: Transform) -> Transform:
    inverted = np.zeros_like(T)
    inverted[:, :3, :3] = T[:, :3, :3].swapaxes(1, 2)
    inverted[:, :3, 3] = -np.einsum("nji,nj->ni", T[:, :3, :3], T[:, :3, 3])
    inverted[:, 3, 3] = 1.0
    return inverted


def squared_distances(errors: Array, covariances: Array) -> Array:
    """Mahalanobis's, for stacks."""
    return np.asarray((errors * np.linalg.solve(covariances, errors[..., None])[..., 0]).sum(axis=-1))


def carried(covariances: Array, adjoints: Array) -> Array:
    return np.asarray(adjoints @ covariances @ adjoints.swapaxes(1, 2))


class Space:
    def __init__(self, planar: bool) -> None:
        self.planar = planar
        self.axes = np.array([0, 1, 5] if planar else range(6))
        self.size = len(self.axes)
        self.gate = 25.9 if planar else 33.1  # the chi-square that one true measurement in 100,000 exceeds
        self.median = 2.37 if planar else 5.35  # and that half of them do

    def block(self, matrices: Array) -> Array:
        """What matters of 6x6 matrices."""
        return matrices[..., self.axes[:, None], self.axes]

    def adjoints(self, T_parent_child: Transform) -> Array:
        """They turn twists in the child's frame into twists in the parent's."""
        R, t = T_parent_child[:, :3, :3], T_parent_child[:, :3, 3]
        adjoints = np.zeros((len(R), self.size, self.size))
        adjoints[:, :3, :3] = R
        if self.planar:
            adjoints[:, 0, 2], adjoints[:, 1, 2] = t[:, 1], -t[:, 0]
        else:
            adjoints[:, 3:, 3:], adjoints[:, :3, 3:] = R, np.cross(t[:, :, None], R, axis=1)
        return adjoints

    def twists(self, T: Transform) -> Array:
        """The logarithms. Drift bends a path into an arc, which is Gaussian in these terms and not in x and y."""
        R, t = T[:, :3, :3], T[:, :3, 3]
        axis = (R - R.swapaxes(1, 2))[:, (2, 0, 1), (1, 2, 0)]
        sines = np.linalg.norm(axis, axis=1, keepdims=True)
        angle = np.arctan2(sines, np.einsum("nii->n", R)[:, None] - 1)
        # Exactly half a turn hides its axis. Any will do, as such an error is far beyond every gate.
        axis = np.where(sines > 1e-12, axis / np.maximum(sines, 1e-12), (0.0, 0.0, 1.0))
        across = np.cross(axis, t)
        shortening = 1 - np.cos(angle / 2) / np.sinc(angle / (2 * np.pi))
        shift = t - angle / 2 * across + shortening * np.cross(axis, across)
        return np.hstack([shift, angle * axis])[:, self.axes]
