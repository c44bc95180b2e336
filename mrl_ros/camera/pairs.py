"""Matches between two images."""

import cv2
import numpy as np

from mrl_ros.camera.features import Features
from mrl_ros.camera.nearest import most_similar
from mrl_ros.geometry import Array

RATIO = 0.85
CACHED_FLOATS = 300_000
FEWEST_FOR_GEOMETRY = 12
EPIPOLAR_PIXELS = 2.0


def distance_ratio(best: Array, second: Array) -> Array:
    """Lowe's ratio, from the similarities of unit descriptors."""
    return np.asarray(np.sqrt((1.001 - best) / (1.001 - second)))


def one_each(owners: Array, costs: Array) -> Array:
    """The index of each owner's cheapest entry, cheapest first."""
    order = np.argsort(costs)
    return np.asarray(order[np.sort(np.unique(owners[order], return_index=True)[1])])


def similar_rows(first: Array, second: Array, count: int) -> tuple[Array, Array]:
    """For each of the first descriptors, the most similar of the second and their similarities. Missing ones are -1."""
    first, second = np.asarray(first, np.float32), np.asarray(second, np.float32)
    step = 1 + CACHED_FLOATS // (1 + len(second))
    parts = [most_similar(first[start : start + step] @ second.T, count) for start in range(0, len(first) or 1, step)]
    return np.concatenate([best for best, _ in parts]), np.concatenate([values for _, values in parts])


def match_descriptors(first: Array, second: Array, ratio: float = RATIO) -> tuple[Array, Array]:
    """Rows of an index into each, one to one and best first, and their distance ratios."""
    best, values = similar_rows(first, second, 2)
    ratios = distance_ratio(values[:, 0], values[:, 1])
    rows = np.flatnonzero((ratios < ratio) & (best[:, 1] >= 0))
    rows = rows[one_each(best[rows, 0], ratios[rows])]
    return np.c_[rows, best[rows, 0]], ratios[rows]


def consistent_matches(first: Features, second: Features) -> int:
    """How many matches agree with one epipolar geometry. It needs no calibration. Chance gives up to about 15."""
    pairs, _ = match_descriptors(first.descriptors, second.descriptors)
    if len(pairs) < FEWEST_FOR_GEOMETRY:
        return 0
    pixels = first.pixels[pairs[:, 0]], second.pixels[pairs[:, 1]]
    _, agree = cv2.findFundamentalMat(*pixels, cv2.USAC_PROSAC, EPIPOLAR_PIXELS, 0.99, 300)
    return 0 if agree is None else int(agree.sum())
