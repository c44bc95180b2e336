"""Reference images with no poses, in which a query finds its likely places."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from mrl_ros.camera.retrieval.index import Index, packed
from mrl_ros.camera.retrieval.reranking import agreement, diffused, expanded
from mrl_ros.camera.retrieval.vlad import Vocabulary, aggregated, unit
from mrl_ros.geometry import Array

PATCHES = 252  # twice a robot's, since no local features follow to tell neighbouring places apart
CANDIDATES = 20


@dataclass(frozen=True)
class ShortList:
    places: Array
    scores: Array  # positive, and higher for the likelier


class Album:
    def __init__(self, patches: Iterable[Array], vocabulary: Vocabulary | None) -> None:
        self._vocabulary = vocabulary
        self._features: list[Array] = []
        rows = []
        for each in patches:
            rows.append(packed(aggregated(each, vocabulary)))
            if vocabulary:
                self._features.append(packed(vocabulary.whitened(each)))
        self._rows = np.array(rows)
        self._index = Index(self._rows, Index.prepare(self._rows))

    def __len__(self) -> int:
        return len(self._rows)

    def short_list(self, patches: Array, steps: Collection[str] = ("geometry",)) -> ShortList:
        descriptor = aggregated(patches, self._vocabulary)
        places, scores = self._index.search(descriptor, CANDIDATES)
        if "expansion" in steps:
            places, scores = self._index.search(expanded(descriptor, _unpacked(self._rows[places])), CANDIDATES)
        scores = np.maximum(scores, 1e-3)
        if "geometry" in steps and self._vocabulary:
            features = self._vocabulary.whitened(patches)
            scores = scores * [agreement(features, _unpacked(self._features[place])) for place in places]
        if "diffusion" in steps:
            scores = diffused(scores, _unpacked(self._rows[places]))
        return ShortList(places, np.maximum(scores, 1e-9))


def _unpacked(rows: Array) -> Array:
    return unit(rows.astype(np.float32))
