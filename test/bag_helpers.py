"""Messages and bags for tests."""

import numpy as np
from rosbags import rosbag1
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mrl_ros.frames import SECOND, LaserFrame
from mrl_ros.geometry import from_planar
from mrl_ros.messages.bags import Record
from mrl_ros.messages.basics import ODOMETRY_TYPE, TF_TYPE
from mrl_ros.messages.sensors import SCAN_TYPE
from mrl_ros.sim.laser import Laser
from mrl_ros.sim.recording import STORE, odometry_message, scan_message, serialized, tf_message

MOUNT = from_planar(0.2, 0.1, 0.5)


def ns(seconds):
    return round(seconds * SECOND)


def scan(seconds, frame_id="laser", topic="/scan", arrival=None, **fields):
    laser = Laser(beams=40)
    message = scan_message(laser, LaserFrame(ns(seconds), frame_id, np.eye(4), laser.angles, np.full(40, 2.0)))
    for name, value in fields.items():
        setattr(message, name, np.array(value, np.float32) if name == "ranges" else value)
    return Record(topic, SCAN_TYPE, ns(arrival or seconds), message)


def tf(seconds, parent, child, T, topic="/tf", arrival=None):
    return Record(topic, TF_TYPE, ns(arrival or seconds), tf_message(ns(seconds), parent, {child: T}))


def mount(seconds=0.0, child="laser", T=MOUNT, topic="/tf_static"):
    return tf(seconds, "base_link", child, T, topic)


def wheels(seconds, **options):
    """The odometry of a robot whose x is the time."""
    return tf(seconds, "odom", "base_link", from_planar(seconds, 0, 0), **options)


def odom(seconds, parent="odom", child="base_link", topic="/odom", y=0.0):
    return Record(
        topic, ODOMETRY_TYPE, ns(seconds), odometry_message(ns(seconds), parent, child, from_planar(seconds, y, 0))
    )


def drive(start, stop, *makers):
    """Each maker's message, ten times a second."""
    return [make(tick / 10) for tick in range(round(start * 10), round(stop * 10)) for make in makers]


def write_ros1(path, records):
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_TYPE))
    with rosbag1.Writer(path) as writer:
        connections = {}
        for topic, type_name, time_ns, message in records:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, type_name, typestore=store)
            writer.write(connections[topic], time_ns, STORE.cdr_to_ros1(serialized(message), type_name))
