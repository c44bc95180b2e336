"""Stamps, frame names and poses, from the messages of either library."""

import math
from typing import Any, TypeAlias

from mrl_ros.errors import InputError
from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, from_row

Message: TypeAlias = Any  # rclpy and rosbags make their own classes, with the same fields
PoseRow: TypeAlias = tuple[float, ...]  # x y z qx qy qz qw

TF_TYPE = "tf2_msgs/msg/TFMessage"
ODOMETRY_TYPE = "nav_msgs/msg/Odometry"


def stamp_ns(time: Message) -> int:
    return int(time.sec) * SECOND + int(time.nanosec)


def frame_name(frame_id: str) -> str:
    """Without the leading slash that ROS 1 allowed."""
    return frame_id.lstrip("/")


def pose_row(pose: Message) -> PoseRow:
    """Of a Pose or a Transform message."""
    p, q = (pose.translation, pose.rotation) if hasattr(pose, "rotation") else (pose.position, pose.orientation)
    norm = math.hypot(q.x, q.y, q.z, q.w)
    if not (math.isfinite(p.x + p.y + p.z + norm) and norm > 1e-6):
        raise InputError("A pose holds NaN or an all-zero quaternion. Give finite numbers and a unit quaternion.")
    return p.x, p.y, p.z, q.x / norm, q.y / norm, q.z / norm, q.w / norm


def transform_from(pose: Message) -> Transform:
    """Of a Pose or a Transform message."""
    return from_row(pose_row(pose))
