"""Finds the most similar descriptors: among few by comparing them all, and among many from a short list."""

from collections.abc import Mapping

import faiss
import numpy as np

from mrl_ros.camera.retrieval.vlad import unit
from mrl_ros.geometry import Array

FEW = 2000
SHORT_LIST = 400
CODE_AXES = 512  # at two bits each
TRAINING_ROWS = 8000
CHUNK = 4096


def packed(descriptor: Array) -> Array:
    """A byte to an element. Only the direction counts, so the scale need not be kept."""
    return np.asarray(np.round(descriptor * (127 / max(np.abs(descriptor).max(), 1e-12))), np.int8)


def unpacked(rows: Array) -> Array:
    return unit(rows.astype(np.float32))


class Index:
    def __init__(self, rows: Array, prepared: Mapping[str, Array]) -> None:
        self._rows, self._lengths = rows, prepared["place_lengths"]
        self._axes = prepared.get("place_axes")
        self._codes = faiss.deserialize_index(prepared["place_codes"]) if "place_codes" in prepared else None

    @staticmethod
    def prepare(rows: Array) -> dict[str, Array]:
        lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float32))
        prepared = {"place_lengths": np.maximum(lengths, 1)}
        if len(rows) <= FEW:
            return prepared
        random = np.random.default_rng(1)
        sample = unpacked(rows[np.sort(random.permutation(len(rows))[:TRAINING_ROWS])])
        mean = sample.mean(axis=0)  # adds the same to every similarity of one query, so the codes leave it out
        sample -= mean
        axes = _main_axes(sample, random)
        codes = faiss.IndexPQFastScan(axes.shape[1], axes.shape[1] // 2, 4, faiss.METRIC_INNER_PRODUCT)
        codes.train(sample @ axes)
        for start in range(0, len(rows), CHUNK):
            codes.add((unpacked(rows[start : start + CHUNK]) - mean) @ axes)
        return prepared | {"place_axes": axes, "place_codes": faiss.serialize_index(codes)}

    def search(self, descriptor: Array, count: int, among: Array | None = None) -> tuple[Array, Array]:
        """Rows and their cosine similarities, best first."""
        faiss.omp_set_num_threads(1)  # holds for the calling thread alone
        among = np.arange(len(self._rows)) if among is None else np.asarray(among, np.int64)
        if len(among) > FEW:
            among = self._short_list(descriptor, max(2 * count, SHORT_LIST), among)
        similarities = self._similarities(descriptor, among)
        best = np.argsort(-similarities, kind="stable")[:count]
        return among[best], similarities[best]

    def _similarities(self, descriptor: Array, rows: Array) -> Array:
        return np.asarray(np.einsum("ij,j->i", self._rows[rows], descriptor) / self._lengths[rows])

    def _short_list(self, descriptor: Array, count: int, among: Array) -> Array:
        assert self._codes is not None
        query, total = (descriptor @ self._axes)[None], len(self._rows)
        wanted = count * total // len(among)  # a subset holds about its share of the best
        while True:
            found = self._codes.search(query, min(wanted, total))[1][0]
            found = found[np.isin(found, among)] if len(among) < total else found[found >= 0]
            if len(found) >= count // 2 or wanted >= total:
                return np.asarray(found[:count])
            wanted *= 8


def _main_axes(centred: Array, random: np.random.Generator) -> Array:
    """Spans nearly the main principal axes, in a mixed basis that gives every code a like share of the variance."""
    length = centred.shape[1]
    if length <= CODE_AXES:
        return np.eye(length, length + length % 2, dtype=np.float32)
    axes = random.standard_normal((length, CODE_AXES), np.float32)
    for _ in range(2):
        axes = np.linalg.qr(centred.T @ (centred @ axes))[0]
    return np.asarray(axes @ np.linalg.qr(random.standard_normal((CODE_AXES, CODE_AXES), np.float32))[0])
