"""The vertices of a PLY file."""

from itertools import dropwhile, takewhile
from typing import BinaryIO

import numpy as np

from mrl_ros.clouds import tables
from mrl_ros.clouds.tables import AGAIN, Table
from mrl_ros.errors import InputError

BYTE_ORDERS = {"binary_little_endian": "<", "binary_big_endian": ">", "ascii": "="}
# Its other names, such as uint8 and float32, are NumPy's.
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}


def read_ply(file: BinaryIO) -> Table:
    lines = tables.header_lines(file, "end_header")
    elements = [line for line in lines if line[0] in ("element", "property")]
    # The first element that has any rows.
    first, *rest = list(dropwhile(lambda line: line[0] != "element" or line[-1] == "0", elements)) or [[]]
    if not first:
        return Table(0, iter(()))
    properties = list(takewhile(lambda line: line[0] == "property", rest))
    if first[1:2] != ["vertex"] or any(len(line) != 3 for line in properties):
        raise InputError("does not begin with plain vertices. Export the points alone.")
    try:
        (form,) = (line[1] for line in lines if line[0] == "format")
        row = np.dtype(
            [(name, BYTE_ORDERS[form] + np.dtype(TYPES.get(kind, kind)).str[1:]) for _, kind, name in properties]
        )
        size = int(first[2])
        if not properties or any(row[name].kind not in "fiu" for name in row.names or ()):
            raise ValueError(row)
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"has a header with an unknown format, type or number of vertices. {AGAIN}") from error
    if form == "ascii":
        return tables.text_table(file, list(row.names or ()), size, len(lines))
    return tables.binary_table(file, row, size)
