"""The Point Cloud Library's format, as ascii, binary or binary_compressed."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from mrl_ros.clouds import lzf, tables
from mrl_ros.clouds.tables import AGAIN, CHUNK, Columns, Table
from mrl_ros.errors import InputError

MAX_RATIO = 90  # of LZF


def read_pcd(file: BinaryIO) -> Table:
    lines = tables.header_lines(file, "DATA")
    header = {line[0]: line[1:] for line in lines}
    try:
        row = _row(header)
        size = int(header.get("points", ["0"])[0]) or int(header["width"][0]) * int(header.get("height", ["1"])[0])
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"has a header whose FIELDS, SIZE, TYPE, COUNT and POINTS do not agree. {AGAIN}") from error

    match header["data"]:
        case ["ascii"]:
            table = tables.text_table(file, list(row.names or ()), size, len(lines))
        case ["binary"]:
            table = tables.binary_table(file, row, size)
        case ["binary_compressed"]:
            return Table(size, _unpacked(file, row, size))
        case other:
            raise InputError(f"has the DATA '{' '.join(other)[:40]}'. Give ascii, binary or binary_compressed.")
    return Table(size, _to_the_end(file, table))


def _row(header: dict[str, list[str]]) -> np.dtype[np.void]:
    """Each element of a field has its own column. All padding has the name `_`."""
    names = header["fields"]
    counts = [int(count) for count in header.get("count", ["1"] * len(names))]
    if not all(0 <= count <= 10_000 for count in counts):
        raise ValueError(counts)
    columns: dict[str, str] = {}
    for name, kind, size, count in zip(names, header["type"], header["size"], counts, strict=True):
        for _ in range(count):
            columns[f"{name} {len(columns)}" if name in columns else name] = f"<{kind}{size}"
    if not columns or not set(header["type"]) <= {"f", "i", "u"}:
        raise ValueError(columns)
    return np.dtype(list(columns.items()))


def _to_the_end(file: BinaryIO, table: Table) -> Iterator[Columns]:
    yield from table.chunks
    if file.read(1 << 16).strip(b"\0\x1a \t\r\n"):  # PCL fills up with zeros
        raise InputError(f"holds more than the {table.size} points that its header describes. {AGAIN}")


def _unpacked(file: BinaryIO, row: np.dtype[np.void], size: int) -> Iterator[Columns]:
    """The fields lie one after the other."""
    packed_size, unpacked_size = (int.from_bytes(file.read(4), "little") for _ in range(2))
    if unpacked_size != size * row.itemsize or unpacked_size > MAX_RATIO * packed_size:
        raise InputError(f"is labelled as binary_compressed, but its data is not that of {size} points. {AGAIN}")
    if tables.bytes_left(file) < packed_size:
        raise InputError(f"is cut off: it holds {tables.bytes_left(file)} of {packed_size} bytes of data. {AGAIN}")
    data = np.empty(unpacked_size, np.uint8)
    if not lzf.decompress(np.fromfile(file, np.uint8, packed_size), data):
        raise InputError(f"has damaged compressed data. {AGAIN}")
    columns = {name: np.frombuffer(data, kind, size, size * at) for name, (kind, at, *_) in (row.fields or {}).items()}
    return ({name: column[at : at + CHUNK] for name, column in columns.items()} for at in range(0, size, CHUNK))
