"""How the hot loops are compiled: on first use, cached on disk, and free of the GIL."""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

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
    folder = Path(function.__code__.co_filename).parent
    chosen = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(chosen or folder / "__pycache__", _digest(folder)))
    try:
        return cast(Function, numba.njit(**_OPTIONS, **more)(function))
    finally:
        numba.config.CACHE_DIR = chosen


@cache
def _digest(folder: Path) -> str:
    return f"{zlib.crc32(b''.join(file.read_bytes() for file in sorted(folder.glob('*.py')))):08x}"
