"""Our arrays as GTSAM's poses, noise models and factors, in SE(2) or SE(3)."""

import math
from typing import Any

import gtsam
import numpy as np

from mrl_ros.geometry import Array, Transform, stack_from_planar, to_planar
from mrl_ros.graph.kernels import Kernel

ANCHOR_SIGMA = 1e-3


class Planar:
    order = np.array([0, 1, 5])  # where GTSAM's axes stand in ROS order
    between, prior = gtsam.BetweenFactorPose2, gtsam.PriorFactorPose2

    def poses(self, stack: Transform) -> list[Any]:
        return [gtsam.Pose2(*row) for row in to_planar(stack).tolist()]

    def stack(self, values: gtsam.Values) -> Transform:
        return stack_from_planar(gtsam.utilities.extractPose2(values))


class Spatial:
    order = np.array([3, 4, 5, 0, 1, 2])
    between, prior = gtsam.BetweenFactorPose3, gtsam.PriorFactorPose3

    def poses(self, stack: Transform) -> list[Any]:
        return [gtsam.Pose3(T) for T in stack]

    def stack(self, values: gtsam.Values) -> Transform:
        rows = gtsam.utilities.extractPose3(values)
        stack = np.tile(np.eye(4), (len(rows), 1, 1))
        stack[:, :3, :3], stack[:, :3, 3] = rows[:, :9].reshape(-1, 3, 3), rows[:, 9:]
        return stack


def gaussian(information: Array) -> Any:
    return gtsam.noiseModel.Gaussian.Information(information, False)


def estimator(kernel: Kernel, gate: float) -> Any:
    """One that begins to give way at a chi-square of `gate`. For GNC it is the kernel that graduation ends at."""
    estimators = gtsam.noiseModel.mEstimator
    if kernel == "dcs":
        return estimators.DCS.Create(gate)
    named = {
        "huber": estimators.Huber,
        "cauchy": estimators.Cauchy,
        "geman_mcclure": estimators.GemanMcClure,
        "gnc": estimators.TruncatedLeastSquares,
    }
    return named[kernel].Create(math.sqrt(gate))
