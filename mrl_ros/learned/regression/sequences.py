"""Trains the LSTM on random paths, with the errors that the network makes in views that it has not learned from."""

import numpy as np
import torch
from scipy.signal import lfilter
from torch import Tensor

from mrl_ros.geometry import Array
from mrl_ros.learned.fitting import Fitter
from mrl_ros.learned.network import Weights
from mrl_ros.learned.regression.model import POSE, remembered

HIDDEN = 16
LENGTH, BATCH, STEPS, RATE = 8, 64, 200, 1e-2
SPEEDS = np.log(0.1), np.log(12.0)  # a frame's motion, in usual errors
STEADY, LASTING = 0.9, 0.8  # the share of the velocity, and of the error, that is left in the next frame
RELATIVE_WEIGHT = 0.5


def fit_sequences(fitter: Fitter, offsets: Array, log_errors: Array) -> None:
    """`offsets` are from the true poses to the regressed ones, and `log_errors` what was predicted of them."""
    rng, step = fitter.rng, np.repeat([np.abs(part).mean() for part in np.split(offsets, [3], axis=1)], [3, 6])
    fitter.weights["step"] = fitter.tensor(2 * step)
    fitter.add_linear("lstm", 2 * POSE + 2 + HIDDEN, 4 * HIDDEN)
    fitter.add_linear("hold", HIDDEN, POSE, 0.1)
    fitter.add_linear("motion", HIDDEN, POSE, 0.1)

    def loss(weights: Weights) -> Tensor:
        speeds = np.repeat(np.exp(rng.uniform(*SPEEDS, (BATCH, 2))), [3, 6], axis=1) * step
        truths = fitter.tensor(np.cumsum(speeds * _lasting(rng.normal(size=(LENGTH, BATCH, POSE)), STEADY), axis=0))
        drawn = rng.integers(len(offsets), size=(LENGTH, BATCH))
        signs = rng.choice((-1, 1), (LENGTH, BATCH, POSE))
        poses, memory, track = truths + fitter.tensor(_lasting(signs * offsets[drawn], LASTING)), None, []
        for pose, errors in zip(poses, fitter.tensor(log_errors[drawn]), strict=True):
            memory = remembered(torch, weights, pose, errors, memory)
            track.append(memory.pose)
        misses = (torch.stack(track) - truths) / weights["step"]
        return misses.abs().mean() + RELATIVE_WEIGHT * misses.diff(dim=0).abs().mean()

    fitter.fit(loss, STEPS, RATE, 0.0, "Sequences")


def _lasting(noise: Array, share: float) -> Array:
    """Of the same size, but alike from each frame to the next."""
    noise[1:] *= (1 - share**2) ** 0.5
    return np.asarray(lfilter([1], [1, -share], noise, axis=0))
