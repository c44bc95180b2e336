"""Lines on the road as short strokes: a point on the middle of the line, its direction, and a weight."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf
from mrl_ros.lanes.classes import KERB, MARKING
from mrl_ros.lanes.ground import CELL

AHEAD, LEFT, COS, SIN, KIND, WEIGHT = range(6)  # AHEAD and LEFT are from the point below the camera

RADIUS = 9  # cells; a stroke stands for a disc of this size
LEAST_CELLS = 8
ELONGATION = 2.0  # the ratio of variances that tells a line from a corner or a blot
FULL_LINE = 20  # strokes in a row that weigh 1 together
MAX_STROKES = 64


def find_strokes(classes: Array, corner: Array) -> Array:
    """From the class of each cell of the ground."""
    strokes = _trace(classes)
    strokes[:, :2] = strokes[:, :2] * CELL + corner
    return strokes


def weighed(strokes: Array) -> Array:
    """With their weights, and few enough to be matched quickly."""
    # The strokes of one line are right or wrong together, so a line's weight grows with the root of its length.
    weights = (FULL_LINE * in_line(strokes)) ** -0.5
    # Long lines are thinned first: each stroke that is kept stands for an equal share of the weight.
    share = max(weights.sum() / MAX_STROKES, weights.min(initial=1.0))
    counts = np.diff(np.floor(weights.cumsum() / share + 0.5), prepend=0)
    strokes[:, WEIGHT] = counts * share
    return strokes[counts > 0]


@kernel
def _trace(classes: Array) -> Array:
    rows, columns = classes.shape
    strokes, count = np.zeros((rows * columns // RADIUS + 1, 6)), 0
    taken = np.zeros((rows, columns), np.bool_)
    for row in range(rows):
        for column in range(columns):
            kind = classes[row, column]
            if kind < MARKING or kind > KERB or taken[row, column] or count == len(strokes):
                continue
            x, y, cells, xx, xy, yy = float(row), float(column), 0, 0.0, 0.0, 0.0
            for _ in range(3):  # the disc slides onto the middle of the line
                cells, x, y, xx, xy, yy = _moments(classes, taken, kind, round(x), round(y))
            middle, half_gap = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
            if cells >= LEAST_CELLS and middle + half_gap > ELONGATION * (middle - half_gap + 1):
                angle = math.atan2(2 * xy, xx - yy) / 2
                strokes[count, AHEAD], strokes[count, LEFT], strokes[count, KIND] = x, y, kind
                strokes[count, COS], strokes[count, SIN] = math.cos(angle), math.sin(angle)
                count += 1
    return strokes[:count]


@leaf
def _moments(
    classes: Array, taken: Array, kind: int, row: int, column: int
) -> tuple[int, float, float, float, float, float]:
    """The number, the mean and the covariance of a disc's cells of one class, which are marked as taken."""
    cells, x, y, xx, xy, yy = 0, 0, 0, 0, 0, 0
    for i in range(max(-RADIUS, -row), min(RADIUS + 1, classes.shape[0] - row)):
        for j in range(max(-RADIUS, -column), min(RADIUS + 1, classes.shape[1] - column)):
            if classes[row + i, column + j] == kind and i * i + j * j <= RADIUS * RADIUS:
                taken[row + i, column + j] = True
                cells, x, y, xx, xy, yy = cells + 1, x + i, y + j, xx + i * i, xy + i * j, yy + j * j
    n = max(cells, 1)
    return cells, row + x / n, column + y / n, (xx - x * x / n) / n, (xy - x * y / n) / n, (yy - y * y / n) / n


@kernel
def in_line(strokes: Array) -> Array:
    """How many strokes continue each one, itself included."""
    counts = np.zeros(len(strokes))
    for i in range(len(strokes)):
        cos, sin = strokes[i, COS], strokes[i, SIN]
        for j in range(len(strokes)):
            dx, dy = strokes[j, AHEAD] - strokes[i, AHEAD], strokes[j, LEFT] - strokes[i, LEFT]
            aside = abs(dy * cos - dx * sin) - 0.05 * abs(dx * cos + dy * sin)
            turn = abs(strokes[j, SIN] * cos - strokes[j, COS] * sin)
            if aside < 0.4 and turn < 0.25 and strokes[i, KIND] == strokes[j, KIND]:
                counts[i] += 1
    return counts
