"""LZF, the compression in PCD files."""

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel


@kernel
def decompress(packed: Array, unpacked: Array) -> bool:
    """Whether `packed` is sound, and fills `unpacked` exactly."""
    read = written = 0
    while read < len(packed):
        control = int(packed[read])
        read += 1
        if control < 32:  # bytes that follow as they are
            length = control + 1
            if read + length > len(packed) or written + length > len(unpacked):
                return False
            for index in range(length):
                unpacked[written + index] = packed[read + index]
            read += length
        else:  # bytes that have been written before
            length = (control >> 5) + 2
            if read + (length == 9) >= len(packed):
                return False
            if length == 9:
                length += int(packed[read])
                read += 1
            source = written - ((control & 31) << 8) - int(packed[read]) - 1
            read += 1
            if source < 0 or written + length > len(unpacked):
                return False
            for index in range(length):
                unpacked[written + index] = unpacked[source + index]
        written += length
    return written == len(unpacked)
