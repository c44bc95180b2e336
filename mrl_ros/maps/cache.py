"""Prepared maps on disk, so that a second start is quick and several processes share one copy in memory."""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.geometry import Array

MAX_BYTES = 4 * 2**30
CHECKSUMS = "checksums.json"


def cache_folder() -> Path:
    if chosen := os.environ.get("MRL_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mrl_ros"


def load(name: str, *, verify: bool) -> dict[str, Array] | None:
    """The memory-mapped arrays of an entry, or None if it is missing or damaged."""
    entry = cache_folder() / "maps" / name
    try:
        checksums = json.loads((entry / CHECKSUMS).read_bytes())
        if verify and checksums != _checksums(entry):
            return None
        arrays = {key: np.asarray(np.load(entry / f"{key}.npy", mmap_mode="r")) for key in checksums}
    except (OSError, ValueError):
        return None
    if os.access(entry, os.W_OK):
        os.utime(entry)
    return arrays


def store(name: str, arrays: Mapping[str, Array]) -> None:
    """The entry appears whole or not at all, and the longest unused ones make room for it."""
    entry = cache_folder() / "maps" / name
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        _make_room(entry.parent, sum(array.nbytes for array in arrays.values()))
        with tempfile.TemporaryDirectory(dir=entry.parent) as scratch:
            draft = Path(scratch) / name
            draft.mkdir()
            for key, array in arrays.items():
                np.save(draft / key, np.ascontiguousarray(array))
            (draft / CHECKSUMS).write_text(json.dumps(_checksums(draft)))
            if load(name, verify=True) is None:
                shutil.rmtree(entry, ignore_errors=True)
                draft.rename(entry)
    except OSError as error:
        if load(name, verify=True) is None:  # else another process was quicker
            raise InputError(
                f"Cannot write the prepared map to {entry.parent}: {error.strerror or error}. "
                "Make room there, or set MRL_CACHE to another folder."
            ) from error


def _checksums(entry: Path) -> dict[str, int]:
    return {file.stem: zlib.crc32(np.memmap(file, mode="r").data) for file in sorted(entry.glob("*.npy"))}


def _make_room(folder: Path, needed: int) -> None:
    for entry in sorted(folder.iterdir(), key=lambda entry: -entry.stat().st_mtime):
        needed += sum(file.stat().st_size for file in entry.rglob("*.npy"))
        if needed > MAX_BYTES:
            shutil.rmtree(entry, ignore_errors=True)
