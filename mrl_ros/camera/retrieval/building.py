"""The part of a visual map that recognizes places."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from mrl_ros.camera.retrieval.describers import chosen
from mrl_ros.camera.retrieval.index import packed
from mrl_ros.camera.retrieval.vlad import Vocabulary, aggregated
from mrl_ros.errors import InputError
from mrl_ros.geometry import Array
from mrl_ros.parallel import on_all_cores
from mrl_ros.stored import BuildOptions, StoredLayer

VOCABULARY_IMAGES = 256
BATCH = 32


def build_places(
    images: Sequence[Array],
    options: BuildOptions,
    previous: StoredLayer | None = None,
    keep: Callable[[Array], object] = lambda features: None,
) -> StoredLayer:
    """Arrays and facts to merge into the layer. `place_descriptors` has a row an image, after those of `previous`.

    `keep` is given each image's whitened patch features in turn, if the model has any.
    """
    describer, facts = chosen(options, previous.facts["places"] if previous else None)

    def patches_of(indices: Sequence[int]) -> Iterator[Array]:
        batches = (indices[start : start + BATCH] for start in range(0, len(indices), BATCH))
        return chain.from_iterable(on_all_cores(describer.patches, [images[i] for i in batch]) for batch in batches)

    sample: dict[int, Array] = {}
    if previous:
        vocabulary, rows = Vocabulary.stored_in(previous.arrays), list(previous.arrays["place_descriptors"])
    elif len(images):
        spread = np.linspace(0, len(images) - 1, min(len(images), VOCABULARY_IMAGES)).round().astype(int).tolist()
        sample = dict(zip(spread, options.progress(patches_of(spread), "Learning the site", len(spread)), strict=True))
        pooled = np.concatenate([patches.reshape(-1, patches.shape[-1]) for patches in sample.values()])
        vocabulary, rows = Vocabulary.fit(pooled) if len(pooled) > len(sample) else None, []
    else:
        raise InputError("There is no image to recognize places by. Check that the recording holds some.")

    rest = patches_of([index for index in range(len(images)) if index not in sample])
    for index in options.progress(range(len(images)), "Describing places", len(images)):
        patches = sample.pop(index) if index in sample else next(rest)
        rows.append(packed(aggregated(patches, vocabulary)))
        if vocabulary:
            keep(vocabulary.whitened(patches))
    arrays = {"place_descriptors": np.array(rows)} | (vocabulary.arrays() if vocabulary else {})
    return StoredLayer(arrays, {"places": facts})
