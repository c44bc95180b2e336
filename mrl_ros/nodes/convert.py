"""Stamps, poses and grids as standard ROS messages."""

import struct
from array import array

import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Pose, PoseWithCovariance, PoseWithCovarianceStamped, TransformStamped
from nav_msgs.msg import OccupancyGrid
from rclpy.serialization import serialize_message
from std_msgs.msg import Header

from mrl_ros.errors import InputError
from mrl_ros.frames import SECOND
from mrl_ros.geometry import Array, Transform, to_planar, to_row
from mrl_ros.grid import Grid
from mrl_ros.maps.nav2 import refuse_oversize
from mrl_ros.messages.basics import Message, transform_from
from mrl_ros.results import Belief, Hypothesis


def time_message(stamp_ns: int) -> Time:
    seconds, nanoseconds = divmod(stamp_ns, SECOND)
    return Time(sec=seconds, nanosec=nanoseconds)


def header(stamp_ns: int, frame_id: str) -> Header:
    return Header(stamp=time_message(stamp_ns), frame_id=frame_id)


def pose_message(T: Transform) -> Pose:
    pose = Pose()
    _fill(pose.position, pose.orientation, T)
    return pose


def transform_message(stamp_ns: int, parent: str, child: str, T_parent_child: Transform) -> TransformStamped:
    stamped = TransformStamped(header=header(stamp_ns, parent), child_frame_id=child)
    _fill(stamped.transform.translation, stamped.transform.rotation, T_parent_child)
    return stamped


def pose_with_covariance(hypothesis: Hypothesis) -> PoseWithCovariance:
    covariance = hypothesis.covariance.astype(np.float64).ravel()
    return PoseWithCovariance(pose=pose_message(hypothesis.T_map_base), covariance=covariance)


def best_pose(belief: Belief, map_frame: str) -> PoseWithCovarianceStamped:
    pose = pose_with_covariance(belief.hypotheses[0])
    return PoseWithCovarianceStamped(header=header(belief.stamp_ns, map_frame), pose=pose)


def serialized_poses(empty: Message, planar: Array, height: float = 0.0) -> bytes:
    """A message that ends in a list of poses, from rows of x, y, yaw and any numbers that follow each pose.

    Building thousands of Pose objects would hold up tracking for tens of milliseconds.
    """
    rows = np.zeros((len(planar), 4 + planar.shape[1]))
    rows[:, :2], rows[:, 2], rows[:, 7:] = planar[:, :2], height, planar[:, 3:]
    rows[:, 5], rows[:, 6] = np.sin(planar[:, 2] / 2), np.cos(planar[:, 2] / 2)
    # CDR: 4 bytes of encoding, the stamp, the frame's name, the list's length, then its doubles, aligned to 8.
    name_end = 4 + 8 + 4 + len(empty.header.frame_id.encode()) + 1
    start: bytes = serialize_message(empty)[: name_end + -name_end % 4] + struct.pack("=I", len(rows))
    return start + bytes((4 - len(start)) % 8) + rows.tobytes()


def grid_message(grid: Grid, stamp: Time, frame_id: str) -> OccupancyGrid:
    message = OccupancyGrid(header=Header(stamp=stamp, frame_id=frame_id))
    message.info.map_load_time = stamp
    message.info.resolution = float(grid.resolution)
    message.info.height, message.info.width = grid.cells.shape
    message.info.origin = pose_message(grid.T_map_grid)
    message.data = array("b")
    message.data.frombytes(np.ascontiguousarray(grid.cells, np.int8).data)  # a thousand times faster than assigning
    return message


def grid_from(message: OccupancyGrid) -> Grid:
    info = message.info
    refuse_oversize("It", info.width, info.height)
    if not (0 < info.resolution < np.inf and 0 < info.height * info.width == len(message.data)):
        raise InputError(
            f"The map says {info.width} x {info.height} cells of {info.resolution:g} m, and holds {len(message.data)}. "
            "Correct the node that publishes it."
        )
    cells = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    x, y, yaw = to_planar(transform_from(info.origin)).tolist()
    return Grid(cells, float(str(np.float32(info.resolution))), (x, y, yaw))  # 0.05, not float32's 0.0500000007


def _fill(point: Message, quaternion: Message, T: Transform) -> None:
    point.x, point.y, point.z, quaternion.x, quaternion.y, quaternion.z, quaternion.w = to_row(T)
