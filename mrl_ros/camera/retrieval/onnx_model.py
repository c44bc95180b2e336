"""Finds a model's files, and runs an ONNX model on one thread."""

import hashlib
import os
from pathlib import Path

from mrl_ros.errors import InputError
from mrl_ros.files import expanded
from mrl_ros.geometry import Array

Shapes = dict[str, tuple[int | None, ...]]  # by name, with None for a free axis


class OnnxModel:
    def __init__(self, path: Path, digest: str) -> None:
        import onnxruntime  # a robot with the classical descriptor does without

        self.path, self.digest = path, digest
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # its errors share no other base
            raise InputError(f"Cannot load the ONNX model {path}: {error} Export or copy it again.") from error
        self.inputs: Shapes = {port.name: _sizes(port.shape) for port in self._session.get_inputs()}
        self.outputs: Shapes = {port.name: _sizes(port.shape) for port in self._session.get_outputs()}

    @classmethod
    def open(cls, name: str | Path, digest: str | None = None) -> "OnnxModel":
        """`digest` is that of the model which a map was built with."""
        path = local_path(name)
        if not path.is_file():
            raise InputError(f"The model {name} is missing. Put it there, or in a folder that MRL_MODELS names.")
        return cls(path, checked_digest(path, digest))

    def run(self, *inputs: Array) -> list[Array]:
        try:
            return list(self._session.run(None, dict(zip(self.inputs, inputs, strict=True))))
        except Exception as error:
            given = ", ".join(f"{array.dtype}{list(array.shape)}" for array in inputs)
            raise InputError(f"The model {self.path} fails on {given}: {error} Export it to take that.") from error


def local_path(name: str | Path) -> Path:
    """A map names a model as the machine that built it knew it. A robot may keep it in the folder MRL_MODELS."""
    if (folder := os.environ.get("MRL_MODELS")) and (path := expanded(folder) / Path(name).name).exists():
        return path.absolute()
    return expanded(name).absolute()


def checked_digest(path: Path, expected: str | None) -> str:
    try:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. Copy it there again.") from error
    if expected not in (None, digest):
        raise InputError(
            f"The map was built with other weights than those in {path}. "
            f"Provide the model whose SHA-256 is {expected}, or build the map again."
        )
    return digest


def _sizes(shape: list[int | str | None]) -> tuple[int | None, ...]:
    return tuple(size if isinstance(size, int) else None for size in shape)
