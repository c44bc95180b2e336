"""The default place recognition: a place scores for what a scan saw, and loses for what it saw through.

Sectors and heights that the scan does not cover count for nothing, so the field of view needs no setting. The score is
an inner product, which faiss estimates for every place and heading; the best are then scored exactly.
"""

import math
from collections.abc import Mapping

import faiss
import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.lidar import polar
from mrl_ros.lidar.places import describe_places, floor_frame, nearest
from mrl_ros.lidar.scan import Scan

BITS = polar.SECTORS * 2 * polar.RINGS
BATCH = 8192
PER_HEADING = 128
FEWEST, MOST = 96, 1500
CLOSE, PROMISING = 0.75, 0.6  # shares of the best score, and of a perfect one, that put a place on the list


class Occupancy:
    REACH = 150.0

    @staticmethod
    def prepare(points: Array, places: Transform, reach: float) -> dict[str, Array]:
        sectors = polar.whole_sectors(describe_places(points, places, reach, polar.describe))
        index = faiss.IndexPQFastScan(BITS, BITS // 8, 4, faiss.METRIC_INNER_PRODUCT)
        index.train(_unpacked(np.random.default_rng(0).choice(sectors, 2000)))
        for start in range(0, len(sectors), BATCH):
            index.add(_unpacked(sectors[start : start + BATCH]))
        return {"sectors": sectors, "index": faiss.serialize_index(index)}

    def __init__(self, prepared: Mapping[str, Array], reach: float) -> None:
        self._sectors, self._reach = prepared["sectors"].view(np.uint64), reach
        self._index = faiss.deserialize_index(prepared["index"])

    def recognize(self, scan: Scan, among: Array | None) -> tuple[Array, Array]:
        hits, gaps = polar.hits_and_gaps(polar.describe(scan.points, floor_frame(scan), self._reach)[0])
        seen = _unpacked(hits[::2])
        if among is None:
            found = nearest(self._index, seen - _unpacked(gaps[::2]) / 2, PER_HEADING)
        else:
            found = np.tile(among, (polar.SECTORS, 1))
        places, headings = found[found >= 0], 2 * np.nonzero(found >= 0)[0]
        headings, scores = polar.compare(self._sectors, places, headings, hits.view(np.uint64), gaps.view(np.uint64))
        wanted = np.count_nonzero(scores > max(CLOSE * scores.max(initial=0), PROMISING * seen[0].sum()))
        best = np.argsort(-scores.astype(np.int16), kind="stable")[: min(max(wanted, FEWEST), MOST)]
        return places[best], headings[best] * math.tau / polar.HEADINGS


def _unpacked(sectors: Array) -> Array:
    return np.unpackbits(np.ascontiguousarray(sectors).view(np.uint8), axis=1).astype(np.float32)
