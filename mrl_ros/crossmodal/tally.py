"""Scores many poses by looking up where each moves the patches of a drawing."""

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel


@kernel
def tally(tables: Array, anchors: Array, focal: float, changes: Array) -> Array:
    """`anchors` are rows of x / z, y / z and 1 / z. `changes` has a column for each small motion of the camera."""
    scores, middle, last = np.zeros(changes.shape[1], np.float32), tables.shape[1] // 2, tables.shape[1] - 1.001
    across, down = np.empty_like(scores), np.empty_like(scores)
    one, low, high, scale = np.float32(1), np.float32(0), np.float32(last), np.float32(focal)
    for patch in range(len(anchors)):
        a, b, nearness = anchors[patch, 0], anchors[patch, 1], anchors[patch, 2]
        left, top = np.float32(middle - focal * a), np.float32(middle - focal * b)
        for n in range(len(scores)):
            x, y, z = a - nearness * changes[0, n], b - nearness * changes[1, n], one - nearness * changes[2, n]
            p, q, r = changes[3, n], changes[4, n], changes[5, n]
            zoom = scale / max(z - p * y + q * x, np.float32(0.1))
            across[n] = min(max(left + zoom * (x - q * z + r * y), low), high)
            down[n] = min(max(top + zoom * (y - r * x + p * z), low), high)
        table = tables[patch]
        for n in range(len(scores)):
            column, row, step = np.uint32(across[n]), np.uint32(down[n]), np.uint32(1)
            u, v = across[n] - np.float32(column), down[n] - np.float32(row)
            upper = table[row, column] + u * (table[row, column + step] - table[row, column])
            lower = table[row + step, column] + u * (table[row + step, column + step] - table[row + step, column])
            scores[n] += upper + v * (lower - upper)
    return scores
