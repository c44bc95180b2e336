"""Reads a point-cloud file of any format as a map's layer."""

import re
from pathlib import Path
from typing import NamedTuple

from mrl_ros.clouds.gather import gathered
from mrl_ros.errors import InputError
from mrl_ros.extras import imported
from mrl_ros.stored import StoredLayer


class Format(NamedTuple):
    reader: str
    signature: bytes  # a pattern for the start of a file


LAS = Format("mrl_ros.clouds.las:read_las", rb"LASF")
FORMATS = {
    ".pcd": Format("mrl_ros.clouds.pcd:read_pcd", rb"(?s)(# \.PCD|VERSION |FIELDS ).*\nDATA "),
    ".ply": Format("mrl_ros.clouds.ply:read_ply", rb"ply\s+(format|comment)"),
    ".las": LAS,
    ".laz": LAS,
    ".bin": Format("mrl_ros.clouds.kitti:read_kitti", rb"(?!)"),
}
WRAPPERS = {
    rb"version https://git-lfs": "is only a Git LFS pointer. Fetch the file with `git lfs pull`.",
    rb"\x1f\x8b\x08[\0\x08]|PK\x03\x04": "is a gzip or zip archive. Unpack it.",
    rb"(?i)\s*<(!doctype|html)": "is a web page. Download the file itself.",
    rb"\Z": "is empty. Copy or export it again.",
}


def read_cloud(path: str | Path) -> StoredLayer:
    path = Path(path)
    if (expected := FORMATS.get(path.suffix.lower())) is None:
        raise InputError(f"The cloud {path} has an unknown suffix. Give a file that ends in {', '.join(FORMATS)}.")
    read = imported(expected.reader)
    try:
        with path.open("rb") as file:
            _refuse_other_contents(file.peek(), expected)
            return gathered(read(file))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except InputError as error:
        raise InputError(f"The cloud {path} {error}") from error


def _refuse_other_contents(start: bytes, expected: Format) -> None:
    for signature, fault in WRAPPERS.items():
        if re.match(signature, start):
            raise InputError(fault)
    for suffix, other in FORMATS.items():
        if other != expected and re.match(other.signature, start):
            raise InputError(f"is a {suffix[1:].upper()} file under another name. Rename it to end in {suffix}.")
