"""Finds the most similar descriptors: among all, or among those near a predicted ray."""

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel

BLOCK = 32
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


@kernel
def most_similar_near(
    rays: Array, sizes: Array, descriptors: Array, towards: Array, radii: Array, wanted_sizes: Array, wanted: Array
) -> tuple[Array, Array]:
    """For each wanted descriptor, the best feature within its radius or -1, and the two best similarities there.

    The features' `rays` are sorted by x.
    """
    best, values = np.full(len(wanted), -1), np.full((len(wanted), 2), -1, np.float32)
    for k in range(len(wanted)):
        x, y, z, radius = towards[k, 0], towards[k, 1], towards[k, 2], radii[k]
        low, high = 0, len(rays)
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if rays[middle, 0] < x - radius else (low, middle)
        for j in range(low, len(rays)):
            if rays[j, 0] > x + radius:
                break
            if (rays[j, 0] - x) ** 2 + (rays[j, 1] - y) ** 2 + (rays[j, 2] - z) ** 2 > radius * radius:
                continue
            if sizes[j] > SIZE_FACTOR * wanted_sizes[k] or wanted_sizes[k] > SIZE_FACTOR * sizes[j]:
                continue
            value = np.float32(0)
            for d in range(wanted.shape[1]):
                value += wanted[k, d] * descriptors[j, d]
            if value > values[k, 0]:
                best[k], values[k, 0], values[k, 1] = j, value, values[k, 0]
            elif value > values[k, 1]:
                values[k, 1] = value
    return best, values
