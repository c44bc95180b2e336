"""How the hot loops are compiled: on first use, cached on disk, and free of the GIL."""

import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^ *from mrl_ros\.([\w.]+) import (\([^)]*|.*)", re.MULTILINE)
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    # Everything but the assumption that there is no NaN or infinity: ranges hold both.
    "fastmath": {"contract", "reassoc", "arcp", "nsz", "afn"},
}


def kernel(function: Function) -> Function:
    return _compiled(function)


def leaf(function: Function) -> Function:
    """A kernel that allocates nothing. It is inlined, and counts no references to its arrays."""
    return _compiled(function, _nrt=False, forceinline=True)


def _compiled(function: Function, **more: bool) -> Function:
    # numba notices a change only in a kernel's own file, so it would keep stale copies of the kernels that it calls.
    file = Path(function.__code__.co_filename)
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(chosen or file.parent / "__pycache__", source_digest(file)))
    try:
        return cast(Function, numba.njit(**_OPTIONS, **more)(function))
    finally:
        numba.config.CACHE_DIR = chosen


@cache
def source_digest(file: Path) -> str:
    """Of a file, and of all that it imports from the packages below this one."""
    files = [file]
    for each in files:
        files += [other for other in _imported(each) if other not in files]
    return f"{zlib.crc32(b''.join(each.read_bytes() for each in files)):08x}"


@cache
def _imported(file: Path) -> list[Path]:
    root = Path(__file__).parent
    named = [
        root.joinpath(*module.split("."), name).with_suffix(".py")
        for module, names in _IMPORT.findall(file.read_text(encoding="utf-8"))
        for name in ("", *re.findall(r"\w+", names))
    ]
    return [each for each in named if each.parent != root and each.is_file()]
