"""A user's own ONNX model for global descriptors."""

import numpy as np

from mrl_ros.camera.retrieval.images import resized, standardized
from mrl_ros.camera.retrieval.onnx_model import OnnxModel
from mrl_ros.errors import InputError
from mrl_ros.geometry import Array

FREE_SIDE = 224  # for a model that takes any size; a multiple of every usual patch and stride


class OwnModel:
    def __init__(self, name: str, digest: str | None = None) -> None:
        self._model = OnnxModel.open(name, digest)
        self.name, self.digest = str(self._model.path), self._model.digest
        shapes = list(self._model.inputs.values())
        if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][1] not in (3, None):
            raise InputError(f"The model {name} takes {shapes}. Export it to take one image, 1 x 3 x height x width.")
        self._height, self._width = (side or FREE_SIDE for side in shapes[0][2:])

    def patches(self, image: Array) -> Array:
        """A grid of features, or of just one if the model gives the whole descriptor."""
        planes = standardized(resized(image, self._width, self._height)).transpose(2, 0, 1)
        output = self._model.run(planes[None])[0]
        if output.ndim not in (2, 4) or len(output) != 1 or not np.isfinite(output).all():
            raise InputError(
                f"The model {self.name} gives {list(output.shape)} values. Export it to give finite ones: "
                "a descriptor, 1 x length, or features, 1 x channels x rows x columns."
            )
        return np.asarray(output[0].transpose(1, 2, 0) if output.ndim == 4 else output[None], np.float32)
