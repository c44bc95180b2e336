"""Scan Context (Kim and Kim, 2018), as a reference: the greatest height in each polar cell, found by its ring key."""

import math
from collections.abc import Iterator, Mapping
from typing import ClassVar

import faiss
import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.jit import kernel
from mrl_ros.lidar.field import Field
from mrl_ros.lidar.places import describe_places, floor_frame, nearest
from mrl_ros.lidar.scan import Scan
from mrl_ros.lidar.voxels import one_per_voxel

RINGS, SECTORS = 20, 60
SHORTLIST = 200  # the paper takes 10 or 50 among keyframes, which lie far less densely than these places
STEP = 0.1  # metres of height


class ScanContext:
    REACH: ClassVar[float] = 200.0

    @staticmethod
    def prepare(outline: Field, places: Transform, reach: float) -> dict[str, Array]:
        def describe(points: Array, members: Array) -> Array:
            return _describe(points, places[members], reach)

        points = outline.patches[one_per_voxel(outline.patches[:, :3], reach / RINGS / 3), :3]
        return {"contexts": describe_places(points, places, reach, describe)}

    def __init__(self, prepared: Mapping[str, Array], reach: float) -> None:
        self._contexts, self._reach = prepared["contexts"], reach
        self._index = faiss.IndexFlatL2(RINGS)
        self._index.add(_ring_keys(self._contexts))

    def recognize(self, scan: Scan, among: Array | None) -> Iterator[tuple[Array, Array]]:
        context = _describe(scan.points, floor_frame(scan), self._reach)
        if among is None:
            places = nearest(self._index, _ring_keys(context), min(SHORTLIST, self._index.ntotal))[0]
        else:
            distances = np.linalg.norm(_ring_keys(self._contexts[among]) - _ring_keys(context), axis=1)
            places = among[np.argsort(distances)[:SHORTLIST]]
        turned = context[0, (np.arange(SECTORS) - np.arange(SECTORS)[:, None]) % SECTORS]
        (ours, we_see), (theirs, they_see) = _unit_sectors(turned), _unit_sectors(self._contexts[places])
        likeness = theirs @ ours.T / np.maximum(they_see @ we_see.T, 1)
        best = np.argsort(-likeness.max(axis=1))
        yield places[best], likeness[best].argmax(axis=1) * math.tau / SECTORS


def _ring_keys(contexts: Array) -> Array:
    return np.asarray(contexts.mean(axis=1, dtype=np.float32))


def _unit_sectors(contexts: Array) -> tuple[Array, Array]:
    """Flat rows in which each sector has length 1, and which sectors hold anything."""
    heights = contexts.astype(np.float32)
    lengths = np.linalg.norm(heights, axis=2, keepdims=True)
    return (heights / np.maximum(lengths, 1)).reshape(-1, SECTORS * RINGS), np.sign(lengths[..., 0])


@kernel
def _describe(points: Array, frames: Transform, reach: float) -> Array:
    contexts = np.zeros((len(frames), SECTORS, RINGS), np.uint8)
    for k in range(len(frames)):
        T = frames[k]
        for n in range(len(points)):
            a, b, c = points[n, 0] - T[0, 3], points[n, 1] - T[1, 3], points[n, 2] - T[2, 3]
            x, y = T[0, 0] * a + T[1, 0] * b + T[2, 0] * c, T[0, 1] * a + T[1, 1] * b + T[2, 1] * c
            ring = int(math.sqrt(x * x + y * y) / reach * RINGS)
            height = min(int((T[0, 2] * a + T[1, 2] * b + T[2, 2] * c) / STEP), 255)
            if ring < RINGS and height > 0:
                sector = math.floor(math.atan2(y, x) / math.tau * SECTORS) % SECTORS
                contexts[k, sector, ring] = max(contexts[k, sector, ring], height)
    return contexts
