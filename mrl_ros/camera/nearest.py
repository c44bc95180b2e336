"""Finds the most similar descriptors: among all, or among those near a predicted ray."""

import math
from typing import NamedTuple

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf

BLOCK = 32
SQUARES = 80  # across the unit circle
USUAL_TURN, USUAL_ZOOM = 0.6, 0.8  # radians, and a logarithm: changes of view that cost a landmark most of its chances
SIZE_FACTOR = 1.6  # by which a feature may be larger or smaller than predicted


@kernel
def most_similar(similarity: Array, count: int) -> tuple[Array, Array]:
    """The columns of the largest entries of each row, largest first, and those entries. Missing ones are -1."""
    rows, columns = similarity.shape
    best, values = np.full((rows, count), -1), np.full((rows, count), -1, np.float32)
    for row in range(rows):
        least = np.float32(-1)
        for start in range(0, columns, BLOCK):
            block, above = similarity[row, start : start + BLOCK], np.int32(0)
            if len(block) == BLOCK:  # one look in SIMD rules out most blocks
                for k in range(BLOCK):
                    above |= np.int32(block[k] > least)
                if not above:
                    continue
            for k in range(len(block)):
                if block[k] > least:
                    rank = count - 1
                    while rank and block[k] > values[row, rank - 1]:
                        best[row, rank], values[row, rank] = best[row, rank - 1], values[row, rank - 1]
                        rank -= 1
                    best[row, rank], values[row, rank] = start + k, block[k]
                    least = values[row, count - 1]
    return best, values


class FeatureGrid(NamedTuple):
    """An image's features, sorted into squares by their rays' x and y."""

    order: Array  # of each row, the feature
    starts: Array  # of each square, the first row
    rays: Array
    sizes: Array
    descriptors: Array


def feature_grid(rays: Array, sizes: Array, descriptors: Array) -> FeatureGrid:
    squares = ((rays[:, :2] + 1) * (SQUARES - 1) / 2).astype(np.int16) @ np.array([1, SQUARES], np.int16)
    order = np.argsort(squares, kind="stable")
    starts = np.cumsum(np.bincount(squares + 1, minlength=SQUARES**2 + 1))
    return FeatureGrid(order, starts, rays[order], sizes[order], descriptors[order])


@kernel
def most_similar_near(
    grid: FeatureGrid, points: Array, radii: Array, sizes: Array, descriptors: Array, which: Array
) -> tuple[Array, Array]:
    """For `which` landmarks: the best feature within a radius of the point or -1, and the two best similarities."""
    best, values = np.full(len(which), -1), np.full((len(which), 2), -1, np.float32)
    order, starts, rays, feature_sizes, features = grid
    for k in range(len(which)):
        distance = math.sqrt(points[k, 0] ** 2 + points[k, 1] ** 2 + points[k, 2] ** 2) + 1e-12
        x, y, z, radius = points[k, 0] / distance, points[k, 1] / distance, points[k, 2] / distance, radii[k]
        landmark, left, right = which[k], _square(x - radius), _square(x + radius)
        size = sizes[landmark] / distance
        for row in range(_square(y - radius), _square(y + radius) + 1):
            for j in range(starts[row * SQUARES + left], starts[row * SQUARES + right + 1]):
                far = (rays[j, 0] - x) ** 2 + (rays[j, 1] - y) ** 2 + (rays[j, 2] - z) ** 2 > radius * radius
                if far | (feature_sizes[j] > SIZE_FACTOR * size) | (size > SIZE_FACTOR * feature_sizes[j]):
                    continue
                value = np.float32(0)
                for d in range(descriptors.shape[1]):
                    value += descriptors[landmark, d] * features[j, d]
                if value > values[k, 0]:
                    best[k], values[k, 0], values[k, 1] = order[j], value, values[k, 0]
                elif value > values[k, 1]:
                    values[k, 1] = value
    return best, values


@leaf
def _square(coordinate: float) -> int:
    return min(max(int((coordinate + 1) * (SQUARES - 1) / 2), 0), SQUARES - 1)


@kernel
def familiarity(offsets: Array, outlooks: Array) -> Array:
    """From 1 for a landmark that is seen as it was mapped, to 0 for one seen from another side or distance."""
    shares = np.empty(len(offsets))
    for k in range(len(offsets)):
        now = then = both = 1e-12
        for i in range(3):
            now, then = now + offsets[k, i] ** 2, then + outlooks[k, i] ** 2
            both += offsets[k, i] * outlooks[k, i]
        turn = 2 - 2 * both / math.sqrt(now * then)
        shares[k] = math.exp(-((math.log(now / then) / (2 * USUAL_ZOOM)) ** 2)) / (1 + turn / USUAL_TURN**2) ** 2
    return shares
