"""The methods of place recognition, by name."""

from mrl_ros.errors import InputError
from mrl_ros.lidar.occupancy import Occupancy
from mrl_ros.lidar.places import Recognizer
from mrl_ros.lidar.scan_context import ScanContext

RECOGNIZERS: dict[str, type[Recognizer]] = {"occupancy": Occupancy, "scan-context": ScanContext}


def recognizer_named(method: str | None) -> type[Recognizer]:
    if method is not None and method not in RECOGNIZERS:
        raise InputError(f"a LiDAR has no method {method!r}; choose {' or '.join(RECOGNIZERS)}")
    return RECOGNIZERS[method or "occupancy"]
