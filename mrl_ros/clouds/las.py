"""LAS and LAZ, through laspy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import laspy
import numpy as np

from mrl_ros.clouds import tables
from mrl_ros.clouds.tables import AGAIN, CHUNK, Columns, Table
from mrl_ros.errors import InputError

MODEL_KEY, UNIT_KEY, HEIGHT_UNIT_KEY, GEOGRAPHIC = 1024, 3076, 4099, 2  # of GeoTIFF
METRES = {9001: 1.0, 9002: 0.3048, 9003: 1200 / 3937}  # in each of EPSG's units


def read_las(file: BinaryIO) -> Table:
    length = tables.bytes_left(file)
    with _explaining_damage():
        reader = laspy.open(file, closefd=False)
    header = reader.header
    held = max(length - header.offset_to_point_data, 0) // header.point_format.size
    if held < header.point_count and not header.are_points_compressed:
        raise tables.cut_off(held, header.point_count)
    return Table(header.point_count, _chunks(reader, *_units(header)))


def _chunks(reader: laspy.LasReader, across: float, upward: float) -> Iterator[Columns]:
    more = {"intensity", "red", "green", "blue"}.intersection(reader.header.point_format.dimension_names)
    with _explaining_damage():
        for chunk in reader.chunk_iterator(CHUNK):
            axes = {name: np.asarray(chunk[name]) * (upward if name == "z" else across) for name in "xyz"}
            yield axes | {name: np.asarray(chunk[name]) for name in more}


def _units(header: laspy.LasHeader) -> tuple[float, float]:
    """Metres in a unit of x and y, and in one of z."""
    records = [*header.vlrs, *(header.evlrs or ())]
    keys = {key.id: key.value_offset for record in records for key in getattr(record, "geo_keys", ())}
    text = "".join(getattr(record, "string", "") for record in records)  # well-known text
    if keys.get(MODEL_KEY) == GEOGRAPHIC or ("GEOG" in text and "PROJ" not in text):
        raise InputError("is in degrees of latitude and longitude. Project it to metres, such as to UTM.")
    if lengths := re.findall(
        r'UNIT\["[^"]*(?:met|foot|feet)[^"]*",\s*(\d[\d.]*)', text[text.rfind("PARAMETER") :], re.I
    ):
        return float(lengths[0]), float(lengths[-1])
    across = METRES.get(keys.get(UNIT_KEY, 0), 1.0)
    return across, METRES.get(keys.get(HEIGHT_UNIT_KEY, 0), across)


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # damage surfaces as an error of laspy, of its decompressor or of NumPy
        raise InputError(f"is cut off or damaged ({' '.join(str(error).split())[:100]}). {AGAIN}") from error
