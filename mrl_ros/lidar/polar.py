"""What stands around a spot on the floor, as bits: by sector, by ring, and low or high."""

import math
from functools import cache
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from mrl_ros.geometry import Array, Transform
from mrl_ros.jit import kernel

SECTORS, RINGS = 32, 16  # a sector is one uint32: the low band's rings from the inside out, then the high band's
HEADINGS = 2 * SECTORS  # scans are described in half sectors
FIRST_RING, EVEN_RINGS = 0.02, 0.11  # in reaches: where rings begin, and from where they widen with the range

# Metres above the floor, and their rise per metre of range: a scan's tilt is not known exactly.
BOTTOM, MIDDLE, TOP = (0.4, 0.03), (2.0, 0.05), (3.5, 0.12)

# What a cell of the map scores where a scan saw something, before that, and where it saw nothing behind that.
HIT, GAP, HIDDEN = 7, -3, -1
_SIDE = 512


def describe(points: Array, frames: Transform, reach: float, ceilings: Array | None = None) -> Array:
    """A row of half sectors for each frame that lies in the floor. What is above a frame's ceiling is hidden."""
    heights = (np.full(len(frames), np.inf) if ceilings is None else ceilings).astype(np.float32)
    return _describe(np.ascontiguousarray(points.T), frames.astype(np.float32), heights, np.float32(reach), _cells())


def hits_and_gaps(halves: Array) -> tuple[Array, Array]:
    """A scan at every heading: the cells where it saw something, and those before them, which must be empty."""
    turned = halves[(np.arange(HEADINGS) - np.arange(HEADINGS)[:, None]) % HEADINGS]
    hits = whole_sectors(turned).view(np.uint16)
    nearest = hits & -hits
    return hits.view(np.uint32), (np.maximum(nearest >> 1, 1) - np.uint16(1)).view(np.uint32)


def whole_sectors(halves: Array) -> Array:
    return np.ascontiguousarray(halves[..., ::2] | halves[..., 1::2])


def weights(hits: Array, gaps: Array) -> Array:
    """Rows whose inner product with a place's `unpacked` bits is its score."""
    return np.asarray(
        (HIT - HIDDEN) * unpacked(hits) + (GAP - HIDDEN) * unpacked(gaps) + HIDDEN * unpacked(_seen(hits)), np.float32
    )


def unpacked(sectors: Array) -> Array:
    return np.unpackbits(np.ascontiguousarray(sectors).view(np.uint8), axis=1).view(np.int8)


def compare(sectors: Array, places: Array, headings: Array, hits: Array, gaps: Array) -> tuple[Array, Array]:
    """For each place, the best of the three headings about the given one, and its score in hits."""
    words = (bits.view(np.uint64) for bits in (sectors, hits, gaps, _seen(hits)))
    return _compare(places, headings, *words)


def _seen(hits: Array) -> Array:
    """All cells of the bands and sectors in which there is a hit."""
    return np.asarray(-np.minimum(hits.view(np.uint16), 1))


@kernel
def _compare(
    places: Array, headings: Array, sectors: Array, hits: Array, gaps: Array, seen: Array
) -> tuple[Array, Array]:
    best, scores = headings.copy(), np.full(len(places), -np.inf)
    for n in range(len(places)):
        for step in (0, -1, 1):
            heading, score = (headings[n] + step) % HEADINGS, 0
            for word in range(SECTORS // 2):
                bits = sectors[places[n], word]
                score += (HIT - HIDDEN) * _count(bits & hits[heading, word])
                score += (GAP - HIDDEN) * _count(bits & gaps[heading, word])
                score += HIDDEN * _count(bits & seen[heading, word])
            if score / HIT > scores[n]:
                best[n], scores[n] = heading, score / HIT
    return best, scores


@intrinsic
def _count(_: Any, bits: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@cache
def _cells() -> Array:
    """The half sector and ring of each pixel of a square about the spot; the rim is beyond the last ring."""
    y, x = (np.indices((_SIDE, _SIDE)) + 0.5) / (_SIDE / 2) - 1
    edges = np.geomspace(FIRST_RING + EVEN_RINGS, 0.99 + EVEN_RINGS, RINGS + 1) - EVEN_RINGS
    ring = np.searchsorted(edges, np.hypot(x, y)) - 1
    half = np.floor(np.arctan2(y, x) / math.tau * HEADINGS) % HEADINGS
    return np.where((ring >= 0) & (ring < RINGS), half * 2 * RINGS + ring, HEADINGS * 2 * RINGS).astype("u2").ravel()


@kernel
def _describe(axes: Array, frames: Array, ceilings: Array, reach: np.float32, cells: Array) -> Array:
    halves, codes = np.zeros((len(frames), HEADINGS), np.uint32), np.empty(axes.shape[1], np.uint32)
    filled = np.empty((HEADINGS + 1) * 2 * RINGS, np.uint8)
    middle = np.float32(_SIDE / 2)
    for k in range(len(frames)):
        T, ceiling = frames[k].copy(), ceilings[k]
        for n in range(len(codes)):  # free of branches and tables, so that it is vectorized
            a, b, c = axes[0, n] - T[0, 3], axes[1, n] - T[1, 3], axes[2, n] - T[2, 3]
            x, y = T[0, 0] * a + T[1, 0] * b + T[2, 0] * c, T[0, 1] * a + T[1, 1] * b + T[2, 1] * c
            z, r = T[0, 2] * a + T[1, 2] * b + T[2, 2] * c, np.sqrt(x * x + y * y)
            above = z > np.float32(BOTTOM[0]) + np.float32(BOTTOM[1]) * r
            high = z > np.float32(MIDDLE[0]) + np.float32(MIDDLE[1]) * r
            below = (z < np.float32(TOP[0]) + np.float32(TOP[1]) * r) & (z < ceiling)
            pixel = np.int32(y * middle / reach + middle) * _SIDE + np.int32(x * middle / reach + middle)
            codes[n] = (2 * pixel + high) * (above & below & (r < np.float32(0.99) * reach))
        filled[:] = 0
        for code in codes:
            filled[cells[code >> 1] + RINGS * (code & 1)] = 1
        for cell in range(HEADINGS * 2 * RINGS):
            halves[k, cell // (2 * RINGS)] |= filled[cell] << cell % (2 * RINGS)
    return halves
