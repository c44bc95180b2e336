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
CLOUD_TYPE = "sensor_msgs/msg/PointCloud2"
IMAGE_TYPE = "sensor_msgs/msg/Image"
COMPRESSED_TYPE = "sensor_msgs/msg/CompressedImage"
INFO_TYPE = "sensor_msgs/msg/CameraInfo"
IMU_TYPE = "sensor_msgs/msg/Imu"
GNSS_TYPE = "sensor_msgs/msg/NavSatFix"


def stamp_ns(time: Message) -> int:
    return int(time.sec) * SECOND + int(time.nanosec)


def frame_name(frame_id: str) -> str:
    """Without the leading slash that ROS 1 allowed."""
    return frame_id.lstrip("/")


def is_static(tf_topic: str) -> bool:
    return tf_topic.endswith("tf_static")


def pose_row(pose: Message) -> PoseRow:
    """Of a Pose or a Transform message."""
    p, q = (pose.translation, pose.rotation) if hasattr(pose, "rotation") else (pose.position, pose.orientation)
    return checked_row(p.x, p.y, p.z, q.x, q.y, q.z, q.w)


def checked_row(x: float, y: float, z: float, qx: float, qy: float, qz: float, qw: float) -> PoseRow:
    """With the quaternion scaled to unit length."""
    norm = math.hypot(qx, qy, qz, qw)
    if not (math.isfinite(x + y + z + norm) and norm > 1e-6):
        raise InputError("A pose holds NaN or an all-zero quaternion. Give finite numbers and a unit quaternion.")
    return x, y, z, qx / norm, qy / norm, qz / norm, qw / norm


def transform_from(pose: Message) -> Transform:
    """Of a Pose or a Transform message."""
    return from_row(pose_row(pose))
