"""Arrays as few bytes, and back from bytes that nobody vouches for."""

import zlib
from collections.abc import Sequence

import numpy as np

from mrl_ros.geometry import Array


def deflate(data: bytes) -> bytes:
    packer = zlib.compressobj(9, wbits=-15)  # with no header or checksum
    return packer.compress(data) + packer.flush()


def inflate(packed: bytes, limit: int) -> bytes:
    """Raises ValueError if the bytes are damaged, or would grow beyond the limit."""
    unpacker = zlib.decompressobj(wbits=-15)
    try:
        data = unpacker.decompress(packed, limit + 1)
    except zlib.error as error:
        raise ValueError("the data is damaged") from error
    if len(data) > limit or not unpacker.eof:
        raise ValueError(f"the data is cut short, or longer than {limit} bytes")
    return data


def pack_arrays(*arrays: Array) -> bytes:
    """Each array's length, and then its bytes by significance, which compress far better than whole numbers do."""
    lengths = np.array([array.size for array in arrays], "<u4")
    planes = [np.ravel(array).view(np.uint8).reshape(-1, array.itemsize).T for array in arrays]
    return deflate(b"".join(part.tobytes() for part in (lengths, *planes)))


def unpack_arrays(packed: bytes, dtypes: Sequence[str], limit: int) -> list[Array]:
    """Flat and finite arrays of at most `limit` bytes in all, or ValueError."""
    data, start, arrays = inflate(packed, limit), 4 * len(dtypes), []
    for length, dtype in zip(np.frombuffer(data, "<u4", len(dtypes)).tolist(), map(np.dtype, dtypes), strict=True):
        planes = np.frombuffer(data, np.uint8, length * dtype.itemsize, start).reshape(dtype.itemsize, length)
        arrays.append(planes.T.copy().view(dtype).ravel())
        start += planes.size
    if not all(np.isfinite(array).all() for array in arrays):
        raise ValueError("a number is not finite")
    return arrays
