"""The map folder: a manifest, and a NumPy file for each array. docs/maps.md states the format."""

import re
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mrl_ros.errors import InputError
from mrl_ros.files import make_folder, read_lines, replacing
from mrl_ros.geometry import Array
from mrl_ros.stored import WEIGHTS, Datum, StoredLayer, StoredMap

FORMAT = 1
MANIFEST = "map.json"
_ARRAY_FILE = re.compile(r"[\w-]+\.[\w-]+\.[0-9a-f]{8}\.(npy|safetensors)")
_UNFINISHED_FILE = re.compile(r"\.[0-9a-f]{32}\.\w+")  # what `replacing` leaves when it is killed

Name = Annotated[str, Field(pattern=r"^[\w-]+$")]
Checksum = Annotated[str, Field(pattern="^[0-9a-f]{8}$")]


class _Layer(BaseModel):
    version: int
    facts: dict[str, Any]
    arrays: dict[Name, Checksum]


class _Format(BaseModel):
    format: int


class _Manifest(_Format):
    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    datum: Datum | None = None
    layers: dict[Name, _Layer]


def read_folder(folder: Path) -> StoredMap:
    """The arrays are memory-mapped."""
    manifest = _read_manifest(folder / MANIFEST)
    layers = {
        kind: StoredLayer(_read_arrays(folder, kind, layer.arrays), layer.facts, layer.version)
        for kind, layer in manifest.layers.items()
    }
    return StoredMap(layers, manifest.datum)


def write_map(folder: Path, stored: StoredMap) -> None:
    """Files are named by their contents and the manifest comes last, so an old map stays whole until the new one is."""
    claim_folder(folder)
    before = set(folder.iterdir())
    layers, files = {}, set()
    try:
        for kind, layer in stored.layers.items():
            checksums = {name: _checksum(array) for name, array in layer.arrays.items()}
            layers[kind] = _Layer(version=layer.version, facts=dict(layer.facts), arrays=checksums)
            for name, array in layer.arrays.items():
                files.add(file := _file(folder, kind, name, checksums[name]))
                with replacing(file) as draft:
                    _save(draft, array)
        with replacing(folder / MANIFEST) as draft:
            draft.write_text(_Manifest(format=FORMAT, datum=stored.datum, layers=layers).model_dump_json(indent=2))
    except InputError:
        for file in files - before:  # on a full disk, give the room back
            file.unlink(missing_ok=True)
        raise
    for file in filter(_is_ours, before - files):
        file.unlink(missing_ok=True)


def claim_folder(folder: Path) -> None:
    """Makes the folder, unless it holds other things than a map."""
    make_folder(folder)
    if not (folder / MANIFEST).exists() and not all(map(_is_ours, folder.iterdir())):
        raise InputError(f"The folder {folder} holds other files than a map. Choose a new or empty folder.")


def _read_manifest(path: Path) -> _Manifest:
    if not path.exists():
        raise InputError(
            f"{path.parent} has no {MANIFEST}, so it is no map folder. Give one that `mrl map build` has finished, "
            "or the map's own file."
        )
    text = "\n".join(read_lines(path))
    try:
        if (found := _Format.model_validate_json(text).format) > FORMAT:
            raise InputError(f"{path} has format {found}, and this mrl_ros reads up to {FORMAT}. Upgrade mrl_ros.")
        return _Manifest.model_validate_json(text)
    except ValidationError as error:
        fault = error.errors()[0]
        where = ".".join(map(str, fault["loc"])) or "its text"
        raise InputError(f"{path} is damaged at {where}: {fault['msg']}. Restore it, or build it again.") from error


def _read_arrays(folder: Path, kind: str, checksums: Mapping[str, str]) -> dict[str, Array]:
    arrays = {}
    for name, checksum in checksums.items():
        file = _file(folder, kind, name, checksum)
        try:
            arrays[name] = _load(file)
            fault = None if _checksum(arrays[name]) == checksum else "its checksum is wrong"
        except OSError as error:
            fault = error.strerror
        except Exception:  # a header is Python source, and its parser has many ways to fail
            fault = "it is cut off or overwritten"
        if fault:
            raise InputError(f"The map is damaged at {file}: {fault}. Copy it again, or build it again.")
    return arrays


def _file(folder: Path, kind: str, name: str, checksum: str) -> Path:
    return folder / f"{kind}.{name}.{checksum}.{'safetensors' if name == WEIGHTS else 'npy'}"


def _save(file: Path, array: Array) -> None:
    if file.suffix == ".npy":
        np.save(file, np.asarray(array, order="C"), allow_pickle=False)
    else:
        file.write_bytes(array.data)


def _load(file: Path) -> Array:
    if file.suffix == ".npy":
        return np.asarray(np.lib.format.open_memmap(file, "r"))  # type: ignore[no-untyped-call]
    return np.asarray(np.memmap(file, mode="r"))


def _checksum(array: Array) -> str:
    layout = zlib.crc32(f"{array.dtype.str} {array.shape}".encode())
    return f"{zlib.crc32(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, layout):08x}"


def _is_ours(file: Path) -> bool:
    return bool(_ARRAY_FILE.fullmatch(file.name) or _UNFINISHED_FILE.fullmatch(file.name))
