"""What the formats share: a header of text, and then rows of numbers as text or as bytes.

A reader raises InputError with what is wrong with the file, worded to follow its name.
"""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import BinaryIO, NamedTuple, TypeAlias

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.geometry import Array

Columns: TypeAlias = Mapping[str, Array]  # some of the points, by lower-case field name

CHUNK = 1 << 18  # points read at a time, so that memory holds little more than the result
MAX_HEADER_LINES = 1000
AGAIN = "Copy or export it again."


class Table(NamedTuple):
    size: int  # the number of points, which the file is long enough to hold
    chunks: Iterator[Columns]


def header_lines(file: BinaryIO, last: str) -> list[list[str]]:
    """The words of each line, in lower case, up to the line that begins with `last`."""
    lines = []
    for _ in range(MAX_HEADER_LINES):
        lines.append(file.readline(4096).decode("utf-8-sig", "replace").lower().split() or [""])
        if lines[-1][0] == last.lower():
            return lines
    raise InputError(f"has no header that ends in {last}: it is cut off, of another format or not UTF-8 lines. {AGAIN}")


def bytes_left(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size - file.tell()


def is_text(file: BinaryIO) -> bool:
    """Whether numbers as text come next."""
    start = os.pread(file.fileno(), 256, file.tell())
    return re.fullmatch(rb"(?i)[-+.,;\s\deinaf]{12,}", start) is not None


def cut_off(held: int, size: int) -> InputError:
    return InputError(f"is cut off: it holds {held} of the {size} points that its header names. {AGAIN}")


def binary_table(file: BinaryIO, row: np.dtype[np.void], size: int) -> Table:
    if is_text(file):
        raise InputError(f"is labelled as binary, and holds text. {AGAIN}")
    if (held := bytes_left(file) // row.itemsize) < size:
        raise cut_off(held, size)
    rows = (np.fromfile(file, row, min(CHUNK, size - start)) for start in range(0, size, CHUNK))
    return Table(size, ({name: chunk[name] for name in row.names or ()} for chunk in rows))


def text_table(file: BinaryIO, names: list[str], size: int, lines_before: int) -> Table:
    """In float64 whatever the header says, as the digits may hold more than a float32 can."""
    if b"\0" in os.pread(file.fileno(), 256, file.tell()):
        raise InputError(f"is labelled as ascii, and holds binary data. {AGAIN}")
    if bytes_left(file) < size:
        raise cut_off(sum(1 for line in file if line.strip()), size)

    def chunks() -> Iterator[Columns]:
        held, number = 0, lines_before
        while held < size:
            if not (lines := list(islice(file, min(CHUNK, size - held)))):
                raise cut_off(held, size)
            if any(map(bytes.strip, lines)):
                if (rows := _parsed(lines, len(names))) is None:
                    faulty = _first_faulty(lines, len(names))
                    if not lines[faulty].endswith(b"\n") and held + faulty + 1 < size:
                        raise cut_off(held + faulty, size)
                    raise InputError(
                        f"has {lines[faulty].strip().decode(errors='replace')[:60]!r} in line {number + faulty + 1}. "
                        f"Give {len(names)} numbers in each line, with decimal points and with spaces between them."
                    )
                held += len(rows)
                yield dict(zip(names, rows.T, strict=True))
            number += len(lines)

    return Table(size, chunks())


def _parsed(lines: list[bytes], width: int) -> Array | None:
    try:
        rows = np.loadtxt(lines, ndmin=2, encoding="utf-8", comments=None)
    except ValueError:
        return None
    return rows if rows.shape[1] == width else None


def _first_faulty(lines: list[bytes], width: int) -> int:
    return next(index for index, line in enumerate(lines) if line.strip() and _parsed([line], width) is None)
