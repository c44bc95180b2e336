"""KITTI's scans: x, y, z and intensity in float32, with no header."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from mrl_ros.clouds import tables
from mrl_ros.clouds.tables import Columns, Table
from mrl_ros.errors import InputError

ROW = np.dtype([(name, "<f4") for name in ("x", "y", "z", "intensity")])
LARGEST = 1e8
FIX = "A .bin file must hold x, y, z and intensity in float32, as KITTI's do. Convert any other to PCD."


def read_kitti(file: BinaryIO) -> Table:
    size, spare = divmod(tables.bytes_left(file), ROW.itemsize)
    if spare:
        raise InputError(f"is cut off or of another layout: {spare} bytes are left after its last point. {FIX}")
    return Table(size, _checked(tables.binary_table(file, ROW, size).chunks))


def _checked(chunks: Iterator[Columns]) -> Iterator[Columns]:
    """Read in another layout, coordinates land among the intensities, or the numbers are wild."""
    for chunk in chunks:
        wild = (chunk["intensity"] < 0) | (np.abs(chunk["x"]) > LARGEST) | (np.abs(chunk["z"]) > LARGEST)
        if wild.mean() > 0.01:
            raise InputError(f"is of another layout than KITTI's. {FIX}")
        yield chunk
