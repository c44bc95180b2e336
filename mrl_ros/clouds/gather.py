"""The chunks of any format, gathered into a layer."""

import numpy as np

from mrl_ros.clouds import tables
from mrl_ros.clouds.tables import Columns, Table
from mrl_ros.errors import InputError
from mrl_ros.geometry import Array
from mrl_ros.stored import StoredLayer

MAX_POINTS = 500_000_000
FARTHEST = 1e8  # metres from the frame's origin; beyond it lie the numbers that stand for "no point"
INTENSITY_FIELDS = ("intensity", "scalar_intensity", "reflectivity", "reflectance", "scalar_reflectance", "i")
COLOUR_FIELDS = (("red", "green", "blue"), ("r", "g", "b"), ("diffuse_red", "diffuse_green", "diffuse_blue"))


def gathered(table: Table) -> StoredLayer:
    """Without the points that are not finite or exactly at zero, which is how sensors say "no return"."""
    if table.size > MAX_POINTS:
        raise InputError(f"names {table.size} points, and the limit is {MAX_POINTS}. Thin it out.")
    arrays: dict[str, Array] = {}
    origin, read, count = np.zeros(3), 0, 0
    for chunk in table.chunks:
        if not chunk.keys() >= {"x", "y", "z"}:
            raise InputError(f"has no x, y and z (its fields: {', '.join(chunk)[:100]}). Export the coordinates too.")
        with np.errstate(invalid="ignore", over="ignore"):
            axes = [chunk[name].astype(np.float64) for name in "xyz"]
            reach = np.abs(axes[0]) + np.abs(axes[1]) + np.abs(axes[2])
        is_point = (reach > 0) & (reach < FARTHEST)
        read, end = read + len(reach), count + np.count_nonzero(is_point)
        if end == count:
            continue
        kept = slice(None) if is_point.all() else np.flatnonzero(is_point)
        if count == 0:
            origin = np.round([np.median(axis[kept]) for axis in axes]) + 0.0
            arrays["points"] = np.empty((table.size, 3), np.float32)
        for index, axis in enumerate(axes):
            arrays["points"][count:end, index] = axis[kept] - origin[index]
        for name, values in _attributes(chunk).items():
            if count == 0:
                arrays[name] = np.empty((table.size, *values.shape[1:]), values.dtype)
            arrays[name][count:end] = values[kept]
        count = end
    if read < table.size:
        raise tables.cut_off(read, table.size)
    if count == 0:
        raise InputError("holds no valid points. Check the program that wrote it.")

    arrays = {name: array[:count] for name, array in arrays.items() if name == "points" or array[:count].any()}
    if (colour := arrays.get("colour")) is not None and colour.dtype != np.uint8:
        colour >>= 8 if colour.max() > 255 else 0  # LAS asks for 16 bits, and many programs write 8
        arrays["colour"] = colour.astype(np.uint8)
    return StoredLayer({"origin": origin, **arrays})


def _attributes(chunk: Columns) -> dict[str, Array]:
    found: dict[str, Array] = {}
    if name := next((name for name in INTENSITY_FIELDS if name in chunk), None):
        found["intensity"] = np.nan_to_num(chunk[name].astype(np.float32), copy=False, posinf=0, neginf=0)
    if names := next((names for names in COLOUR_FIELDS if chunk.keys() >= {*names}), None):
        colour = np.column_stack([chunk[name] for name in names])
        if colour.dtype.kind == "f":
            colour = np.nan_to_num(colour * 255 if colour.max() <= 1 else colour).round().clip(0, 0xFFFF)
        found["colour"] = colour if colour.dtype == np.uint8 else colour.astype(np.uint16)
    elif (packed := chunk.get("rgb", chunk.get("rgba"))) is not None:
        found["colour"] = _bits(packed).view(np.uint8).reshape(-1, 4)[:, 2::-1]
    return found


def _bits(packed: Array) -> Array:
    """PCL keeps a colour in the bits of a float32. As text, that is the float or the bits' whole number."""
    if packed.dtype == np.float64:
        is_whole = (packed >= 1) & (packed < 2**32)
        with np.errstate(over="ignore"):
            return np.where(is_whole, np.where(is_whole, packed, 0).astype("<u4"), packed.astype("<f4").view("<u4"))
    return packed.astype("<f4").view("<u4") if packed.dtype.kind == "f" else packed.astype("<u4")
