"""How strongly a scan speaks for a pose: a linear model on the tallies of its rays."""

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.lidar import rays

# Log odds for a unit of each feature, fitted by benchmarks/calibrate_lidar.py.
WEIGHTS = {
    "exact": 10.0,
    "log_stray": -6.0,
    "unmapped": -10.0,
    "log_through_wall": -3.0,
    "through_foliage": -5.0,
    "level": 3.0,
    "log_hold": 2.0,
    "log_points": 1.0,
    "constant": -18.0,
}
_WEIGHTS = np.array(list(WEIGHTS.values()))
FIT = (0.0, 0.55, 0.8, 1.0), (0.0, 0.45, 0.88, 1.0)  # from the share of points near the map to the scale of `Match`


def features(tallies: Array, points: int) -> Array:
    """A row for each pose, in the order of WEIGHTS."""
    stray = np.maximum(1 - tallies[:, rays.NEAR] - tallies[:, rays.UNMAPPED], 0)
    return np.column_stack(
        [
            tallies[:, rays.EXACT],
            np.log(0.03 + stray),
            tallies[:, rays.UNMAPPED],
            np.log(0.02 + tallies[:, rays.THROUGH_WALL]),
            tallies[:, rays.THROUGH_FOLIAGE],
            tallies[:, rays.LEVEL],
            np.log(0.02 + tallies[:, rays.HOLD]),
            np.full(len(tallies), np.log(points)),
            np.ones(len(tallies)),
        ]
    )


def evidence(tallies: Array, points: int) -> Array:
    return np.asarray(features(tallies, points) @ _WEIGHTS)


def shares(tallies: Array) -> Array:
    """Rows of the shares that the map explains, rules out and knows nothing of."""
    fit = np.interp(tallies[:, rays.NEAR], *FIT)
    return np.column_stack([fit, tallies[:, rays.THROUGH_WALL], np.minimum(tallies[:, rays.UNMAPPED], 1 - fit)])
