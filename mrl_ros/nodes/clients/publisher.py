"""Publishes a bag's records as the robot once did."""

from dataclasses import replace
from pkgutil import resolve_name

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from mrl_ros.messages.bags import Record
from mrl_ros.messages.basics import ODOMETRY_TYPE, TF_TYPE, Message, frame_name, is_static
from mrl_ros.messages.playback import Playback
from mrl_ros.messages.sensors import DECODERS
from mrl_ros.nodes.convert import time_message
from mrl_ros.nodes.qos import LATCHED, RELIABLE, TF
from mrl_ros.sim.recording import STORE


class BagPublisher:
    """Sensors keep their topics' names, below the node's namespace. Odometry goes to `odom`."""

    def __init__(self, node: Node, playback: Playback) -> None:
        self._odom_frame_id = playback.intake.settings.odom_frame_id
        self._use_odometry = playback.intake.use_odometry
        self._static_by_child: dict[str, Message] = {}
        self._clock = node.create_publisher(Clock, "/clock", 1)
        self._tf = node.create_publisher(TFMessage, "/tf", TF)
        self._tf_static = node.create_publisher(TFMessage, "/tf_static", LATCHED)
        self._odometry = node.create_publisher(Odometry, "odom", TF)
        self._sensors = {
            topic: node.create_publisher(resolve_name(type_name.replace("/", ".")), topic.lstrip("/"), RELIABLE)
            for type_name in DECODERS
            for topic in playback.bag.topics(type_name)
            if topic in playback.sensor_topics
        }

    def is_heard(self) -> bool:
        publishers = [self._tf, self._tf_static, self._odometry, *self._sensors.values()]
        return all(publisher.get_subscription_count() for publisher in publishers)

    def set_clock(self, time_ns: int) -> None:
        self._clock.publish(Clock(clock=time_message(time_ns)))

    def publish(self, record: Record) -> None:
        topic, type_name, _, message = record
        publisher = self._odometry if type_name == ODOMETRY_TYPE else self._sensors.get(topic, self._tf)
        if type_name == TF_TYPE:
            links = list(filter(self._is_wanted, message.transforms))
            if is_static(topic):  # only the last message is latched, so it has to hold them all
                self._static_by_child |= {link.child_frame_id: link for link in links}
                publisher, links = self._tf_static, list(self._static_by_child.values())
            message = replace(message, transforms=links)
        publisher.publish(bytes(STORE.serialize_cdr(message, type_name)))

    def _is_wanted(self, link: Message) -> bool:
        if frame_name(link.header.frame_id) == self._odom_frame_id:
            return self._use_odometry
        return frame_name(link.child_frame_id) != self._odom_frame_id  # a recorded map -> odom would fight with ours
