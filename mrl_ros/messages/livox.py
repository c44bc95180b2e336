"""Livox's own message in a bag, as the PointCloud2 that its bytes amount to.

Deserializing would make an object of every point.
"""

import struct
from functools import cache

import numpy as np
from rosbags.typesys import Stores, get_typestore

from mrl_ros.messages.basics import CLOUD_TYPE, Message

LIVOX_TYPES = tuple(
    f"{package}/msg/CustomMsg" for package in ("livox_ros_driver", "livox_ros_driver2", "livox_interfaces")
)
FIELDS = (("offset_time", 0, 6), ("x", 4, 7), ("y", 8, 7), ("z", 12, 7), ("reflectivity", 16, 2))  # offset and type
POINT_BYTES = 19


def livox_cloud(raw: bytes, *, ros1: bool) -> Message:
    # The header follows four bytes: ROS 1's sequence number, or CDR's encoding.
    seconds, nanoseconds, length = struct.unpack_from("<iII", raw, 4)
    frame_id, end = bytes(raw[16 : 16 + length]).rstrip(b"\0").decode(), 16 + length
    # Then come timebase (8 bytes, aligned in CDR), point_num, lidar_id with three spare bytes, and the points.
    start = end + (0 if ros1 else (4 - end) % 8) + 20
    (count,) = struct.unpack_from("<I", raw, start - 4)
    step = POINT_BYTES + (not ros1)
    data = np.frombuffer(bytes(raw[start:]) + b"\0", np.uint8, count * step)  # CDR does not pad the last point

    types = _types()
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](seconds, nanoseconds), frame_id)
    fields = [types["sensor_msgs/msg/PointField"](*field, 1) for field in FIELDS]
    return types[CLOUD_TYPE](header, 1, count, fields, False, step, len(data), data, False)


@cache
def _types() -> dict[str, Message]:
    return get_typestore(Stores.ROS2_JAZZY).types
