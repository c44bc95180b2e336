"""How the hot loops are compiled: on first use, cached on disk, and free of the GIL."""

from collections.abc import Callable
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
    return cast(Function, numba.njit(**_OPTIONS)(function))


def leaf(function: Function) -> Function:
    """A kernel that allocates nothing. It is inlined, and counts no references to its arrays."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False, forceinline=True)(function))
