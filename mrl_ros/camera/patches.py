"""Describes the patch around a blob by histograms of its gradients, as RootSIFT does, from a fixed grid of samples."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf

SIDE, CELLS, DIRECTIONS = 16, 4, 8
LENGTH = CELLS * CELLS * DIRECTIONS
COMPASS_SIDE, COMPASS_BINS = 10, 24
CLIP = 0.2  # of the descriptor's length, so that one hard edge does not drown the rest

_OFFSETS = np.arange(SIDE) - (SIDE - 1) / 2
_CENTRES = (np.arange(CELLS) - (CELLS - 1) / 2) * 3.6
_POOLING = (np.maximum(0, 1 - abs(_OFFSETS - _CENTRES[:, None]) / 3.6) * np.exp(-(_OFFSETS**2) / 160)).astype("f4")
_COS, _SIN = (part(np.arange(DIRECTIONS) * math.tau / DIRECTIONS).astype("f4") for part in (np.cos, np.sin))
_BELL = np.exp(-((np.arange(COMPASS_SIDE) - (COMPASS_SIDE - 1) / 2) ** 2) / 12)


@kernel
def describe(levels: Array, blobs: Array, steps: Array, upright: float, descriptors: Array) -> None:
    """`blobs` are rows of x, y and level, and `steps` the pixels between samples."""
    patch = np.empty((SIDE + 2, SIDE + 2), np.float32)
    compass, rows = np.empty((2, COMPASS_BINS)), np.empty((CELLS, DIRECTIONS * SIDE), np.float32)
    slopes, votes = np.empty((3, SIDE * SIDE), np.float32), np.empty((DIRECTIONS, SIDE * SIDE), np.float32)
    for k in range(len(blobs)):
        image, x, y = levels[int(blobs[k, 2] + 0.5)], blobs[k, 0], blobs[k, 1]
        _sample(image, x, y, steps[k], 0.0, COMPASS_SIDE + 2, patch)
        angle = _heading(patch, upright, compass)
        _sample(image, x, y, steps[k] * math.cos(angle), steps[k] * math.sin(angle), SIDE + 2, patch)
        _vote(patch, slopes, votes)
        _pool(votes, rows, descriptors[k])


@leaf
def _sample(image: Array, x: float, y: float, cos: float, sin: float, side: int, patch: Array) -> None:
    half, c, s, zero = (side - 1) / 2, np.float32(cos), np.float32(sin), np.float32(0)
    right, bottom, one = np.float32(image.shape[1] - 1.01), np.float32(image.shape[0] - 1.01), np.uint32(1)
    for row in range(side):
        x0, y0 = np.float32(x - half * cos - (row - half) * sin), np.float32(y - half * sin + (row - half) * cos)
        for column in range(side):
            u, v = (
                min(max(x0 + np.float32(column) * c, zero), right),
                min(max(y0 + np.float32(column) * s, zero), bottom),
            )
            i, j = np.uint32(v), np.uint32(u)
            u, v = u - np.float32(j), v - np.float32(i)
            upper = image[i, j] + u * (image[i, j + one] - image[i, j])
            lower = image[i + one, j] + u * (image[i + one, j + one] - image[i + one, j])
            patch[row, column] = upper + v * (lower - upper)


@leaf
def _heading(patch: Array, upright: float, compass: Array) -> float:
    """Where most gradients point. Among near equals it favours one direction, as most cameras are held level."""
    for k in range(COMPASS_BINS):
        compass[0, k] = 0.0
    for row in range(COMPASS_SIDE):
        for column in range(COMPASS_SIDE):
            gx = patch[row + 1, column + 2] - patch[row + 1, column]
            gy = patch[row + 2, column + 1] - patch[row, column + 1]
            place = _turns(gx, gy) * COMPASS_BINS
            low, weight = int(place), math.sqrt(gx * gx + gy * gy) * _BELL[row] * _BELL[column]
            compass[0, low % COMPASS_BINS] += weight * (low + 1 - place)
            compass[0, (low + 1) % COMPASS_BINS] += weight * (place - low)
    for turn in range(2):
        for k in range(COMPASS_BINS):
            compass[1 - turn, k] = compass[turn, k - 1] + 2 * compass[turn, k] + compass[turn, (k + 1) % COMPASS_BINS]
    best, angle = 0.0, 0.0
    for k in range(COMPASS_BINS):
        before, here, after = compass[0, k - 1], compass[0, k], compass[0, (k + 1) % COMPASS_BINS]
        if here > before and here >= after:
            peak = (k + (after - before) / (4 * here - 2 * before - 2 * after)) * math.tau / COMPASS_BINS
            score = here * (1 + upright * math.cos(peak - 0.4))
            if score > best:
                best, angle = score, peak
    return angle


@leaf
def _turns(x: float, y: float) -> float:
    """atan2 from 0 to 1, within a thousandth."""
    slope = (abs(y) - abs(x)) / (abs(y) + abs(x) + 1e-9)
    turns = 0.125 + slope * (0.15625 - 0.03125 * slope * slope)
    turns = turns if x >= 0 else 0.5 - turns
    return turns if y >= 0 else 1 - turns


@leaf
def _vote(patch: Array, slopes: Array, votes: Array) -> None:
    """A gradient votes for the directions within about 50 degrees of it."""
    for row in range(SIDE):
        for column in range(SIDE):
            slopes[0, row * SIDE + column] = patch[row + 1, column + 2] - patch[row + 1, column]
            slopes[1, row * SIDE + column] = patch[row + 2, column + 1] - patch[row, column + 1]
    for k in range(SIDE * SIDE):
        slopes[2, k] = np.float32(0.65) * np.sqrt(slopes[0, k] * slopes[0, k] + slopes[1, k] * slopes[1, k])
    for direction in range(DIRECTIONS):
        cos, sin = _COS[direction], _SIN[direction]
        for k in range(SIDE * SIDE):
            vote = slopes[0, k] * cos + slopes[1, k] * sin - slopes[2, k]
            votes[direction, k] = vote if vote > 0 else np.float32(0)


@leaf
def _pool(votes: Array, rows: Array, descriptor: Array) -> None:
    for cell in range(CELLS):
        for direction in range(DIRECTIONS):
            for column in range(SIDE):
                total = np.float32(0)
                for row in range(SIDE):
                    total += _POOLING[cell, row] * votes[direction, row * SIDE + column]
                rows[cell, direction * SIDE + column] = total
    squares = np.float32(1e-12)
    for k in range(CELLS * DIRECTIONS):
        for cell in range(CELLS):
            total = np.float32(0)
            for column in range(SIDE):
                total += _POOLING[cell, column] * rows[k // DIRECTIONS, k % DIRECTIONS * SIDE + column]
            descriptor[k * CELLS + cell] = total
            squares += total * total
    top, total = np.float32(CLIP) * np.sqrt(squares), np.float32(1e-12)
    for k in range(LENGTH):
        descriptor[k] = descriptor[k] if descriptor[k] < top else top
        total += descriptor[k]
    for k in range(LENGTH):
        descriptor[k] = np.sqrt(descriptor[k] / total)
