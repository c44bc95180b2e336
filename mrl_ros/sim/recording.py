"""A simulated robot's steps as ROS messages and as a bag."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from rosbags.interfaces import Qos, QosDurability, QosHistory, QosLiveliness, QosReliability, QosTime
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from mrl_ros.frames import SECOND, LaserFrame
from mrl_ros.geometry import Transform, to_row
from mrl_ros.messages.bags import Record
from mrl_ros.messages.basics import ODOMETRY_TYPE, TF_TYPE, Message, is_static
from mrl_ros.messages.sensors import SCAN_TYPE
from mrl_ros.messages.trajectory import write_trajectory
from mrl_ros.sim.laser import Laser
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.simulator import Step

Odometry = Literal["tf", "topic", "none"]
Storage = Literal["mcap", "sqlite3"]

STORE = get_typestore(Stores.ROS2_JAZZY)
LATCHED = Qos(
    history=QosHistory.KEEP_LAST,
    depth=1,
    reliability=QosReliability.RELIABLE,
    durability=QosDurability.TRANSIENT_LOCAL,
    deadline=QosTime(0, 0),
    lifespan=QosTime(0, 0),
    liveliness=QosLiveliness.AUTOMATIC,
    liveliness_lease_duration=QosTime(0, 0),
    avoid_ros_namespace_conventions=False,
)


def write_bag(path: Path, robot: Robot, steps: Iterable[Step], odometry: Odometry = "tf") -> None:
    """Writes a new bag folder, and the true poses beside it in `path`.tum."""
    truth = []

    def noting_truth() -> Iterator[Step]:
        for step in steps:
            truth.append((step.stamp_ns, step.T_map_base))
            yield step

    write_records(path, records(robot, noting_truth(), odometry))
    write_trajectory(path.with_name(f"{path.name}.tum"), truth)


def write_records(path: Path, messages: Iterable[Record], storage: Storage = "mcap") -> None:
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage.upper()]) as writer:
        connections = {}
        for topic, type_name, time_ns, message in messages:
            if topic not in connections:
                qos = [LATCHED] if is_static(topic) else []
                connections[topic] = writer.add_connection(topic, type_name, typestore=STORE, offered_qos_profiles=qos)
            writer.write(connections[topic], time_ns, serialized(message))


def records(robot: Robot, steps: Iterable[Step], odometry: Odometry = "tf") -> Iterator[Record]:
    """What the robot publishes, in the frames odom and base_link."""
    for number, step in enumerate(steps):
        stamp = step.stamp_ns
        if number == 0:
            mounts = {laser.frame_id: laser.T_base_sensor for laser in robot.lasers}
            yield Record("/tf_static", TF_TYPE, stamp, tf_message(stamp, "base_link", mounts))
        if odometry == "tf":
            yield Record("/tf", TF_TYPE, stamp, tf_message(stamp, "odom", {"base_link": step.T_odom_base}))
        elif odometry == "topic":
            yield Record("/odom", ODOMETRY_TYPE, stamp, odometry_message(stamp, "odom", "base_link", step.T_odom_base))
        for laser, frame in zip(robot.lasers, step.frames, strict=True):
            yield Record(f"/{laser.topic}", SCAN_TYPE, stamp, scan_message(laser, frame))


def serialized(message: Message) -> bytes:
    """CDR, which an rclpy publisher takes as it is."""
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


def scan_message(laser: Laser, frame: LaserFrame) -> Message:
    return STORE.types[SCAN_TYPE](
        header=_header(frame.stamp_ns, frame.frame_id),
        angle_min=frame.angles[0],
        angle_max=frame.angles[-1],
        angle_increment=laser.field_of_view / laser.beams,
        time_increment=0.0,
        scan_time=0.0,
        range_min=laser.range_min,
        range_max=laser.range_max,
        ranges=np.where(np.isnan(frame.ranges), np.inf, frame.ranges).astype(np.float32),
        intensities=np.empty(0, np.float32),
    )


def tf_message(stamp_ns: int, parent: str, children: Mapping[str, Transform]) -> Message:
    def stamped(child: str, row: list[float]) -> Message:
        transform = _geometry("Transform", _geometry("Vector3", *row[:3]), _geometry("Quaternion", *row[3:]))
        return _geometry("TransformStamped", _header(stamp_ns, parent), child, transform)

    return STORE.types[TF_TYPE]([stamped(child, to_row(T_parent_child)) for child, T_parent_child in children.items()])


def odometry_message(stamp_ns: int, parent: str, child: str, T_parent_child: Transform) -> Message:
    row, still, unknown = to_row(T_parent_child), _geometry("Vector3", 0.0, 0.0, 0.0), np.zeros(36)
    pose = _geometry("Pose", _geometry("Point", *row[:3]), _geometry("Quaternion", *row[3:]))
    twist = _geometry("TwistWithCovariance", _geometry("Twist", still, still), unknown)
    return STORE.types[ODOMETRY_TYPE](
        _header(stamp_ns, parent), child, _geometry("PoseWithCovariance", pose, unknown), twist
    )


def _header(stamp_ns: int, frame_id: str) -> Message:
    stamp = STORE.types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, SECOND))
    return STORE.types["std_msgs/msg/Header"](stamp, frame_id)


def _geometry(name: str, *fields: Message) -> Message:
    return STORE.types[f"geometry_msgs/msg/{name}"](*fields)
