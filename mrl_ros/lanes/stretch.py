"""How much of a walk along the road fits an image."""

import math
from typing import NamedTuple

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.lanes.align import SCORE, YAW

RIPPLE = 0.04  # of the score; the map's own errors make that much difference along a road


def offsets_from(states: Array, reference: Array) -> tuple[Array, Array, Array]:
    """Ahead, left and yaw."""
    dx, dy, turn = (states[:, :3] - reference[:3]).T
    cos, sin = math.cos(reference[YAW]), math.sin(reference[YAW])
    return dx * cos + dy * sin, dy * cos - dx * sin, (turn + math.pi) % math.tau - math.pi


class Stretch(NamedTuple):
    middle: Array  # a state
    shift: float  # metres from that state to the true middle
    variance: float
    best: Array  # the state that fits best


def stretch_of(states: Array, ahead: Array, step: float, log_prior: Array | float = 0.0) -> Stretch:
    scores = states[:, SCORE]
    top = (scores + log_prior).argmax()
    enough = scores[top] * (1 - RIPPLE)
    weights = np.exp(np.minimum(scores - enough, 0.0) + log_prior)
    mean = weights @ ahead / weights.sum()
    middle = np.where(scores >= min(enough, scores[top]), np.abs(ahead - mean), np.inf).argmin()
    shift = float(np.clip(mean - ahead[middle], -step, step))
    variance = weights @ (ahead - ahead[middle] - shift) ** 2 / weights.sum() + step**2 / 12
    return Stretch(states[middle], shift, float(variance), states[top])
