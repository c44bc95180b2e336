"""Sensor messages, tf and odometry in; frames with their transforms out."""

from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile

from nav_msgs.msg import Odometry
from rclpy.qos import QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from mrl_ros.geometry import Transform
from mrl_ros.messages.basics import ODOMETRY_TYPE, TF_TYPE, Message, frame_name
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.intake import Intake, Reading
from mrl_ros.messages.transforms import TransformBuffer, TransformError
from mrl_ros.nodes.aids import Aids
from mrl_ros.nodes.discovery import Graph
from mrl_ros.nodes.qos import TF_STATIC
from mrl_ros.nodes.self_check import SelfCheck
from mrl_ros.nodes.sensor_topics import SensorTopics, Served
from mrl_ros.nodes.wiring import Gate, Wiring, drain
from mrl_ros.settings import MclSettings

# Deep enough for all that arrives between two calls of `catch_up`.
BATCHED_TF = QoSProfile(depth=1000)
BATCHED_ODOMETRY = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)
TOPIC_SETTINGS = {"scan_topic", "sensor_topics", "reliable_topics", "odom_topic", "imu_topic", "gnss_topic"}


class Inputs:
    """tf is read in batches: when a sensor message arrives, and one by one only while such a message waits for it."""

    def __init__(
        self, wiring: Wiring, settings: MclSettings, deliver: Callable[[Reading], None], own_stamps: Container[int]
    ) -> None:
        """`own_stamps` are those of the fixes that this node has lately published."""
        self._wiring, self._settings, self._deliver = wiring, settings, deliver
        self._buffer = TransformBuffer()
        self._intake = Intake(self._buffer, settings, wait=settings.transform_tolerance)
        self.findings: dict[str, Finding] = {}  # all that have been logged
        self._faults: dict[str, Finding] = {}  # those that explain why no sensor message has come
        self._check = SelfCheck(wiring, own_stamps, self._tell)
        self._gate = Gate()
        self._served: Served | None = None
        self._aids = Aids(wiring, self._gate, self._on_motion)
        self._tf = [
            wiring.subscribe(TFMessage, topic, partial(self._on_tf, topic), qos, callback_group=self._gate)
            for topic, qos in [("/tf_static", TF_STATIC), ("/tf", BATCHED_TF)]
        ]
        self._topic_wiring = wiring.enter_context(Wiring(wiring.node))
        self._listen()

    @property
    def problem(self) -> Finding | None:
        """Why no frames come out, if that is known."""
        return self._intake.problem or next(reversed(self._faults.values()), None)

    def configure(self, settings: MclSettings) -> None:
        single = settings.scan_topic, settings.odom_topic, settings.imu_topic, settings.gnss_topic
        for topic in (*single, *settings.sensor_topics, *settings.reliable_topics):
            if topic:
                self._wiring.resolve(topic)
        before, self._settings = self._settings, settings
        self._intake.settings, self._intake.wait = settings, settings.transform_tolerance
        if settings.model_dump(include=TOPIC_SETTINGS) != before.model_dump(include=TOPIC_SETTINGS):
            self._topic_wiring.close()
            self._listen()

    def serve(self, served: Served) -> None:
        if served != self._served:
            self._faults.clear()
        self._served = served
        self.discover()

    def discover(self) -> None:
        graph, served = Graph(self._wiring.node), self._served
        self.sensors.discover(graph, served, self._intake.originals)
        in_use = [replace(source.topic, name=name) for name, source in self.sensors.sources.items()]
        self._aids.listen(graph.aids(in_use, self._settings, gnss=bool(served and served.gnss)), graph)

    def odometry_at(self, stamp_ns: int | None) -> Transform | None:
        self.catch_up()
        with suppress(TransformError):
            return self._buffer.lookup(self._settings.odom_frame_id, self._settings.base_frame_id, stamp_ns)
        return None

    def robot_root(self) -> tuple[str, Transform]:
        """The top frame of the robot's own tree, such as base_footprint, and T_base_root."""
        base, world = self._settings.base_frame_id, (self._settings.odom_frame_id, self._settings.global_frame_id)
        *_, root = base, *takewhile(lambda frame: frame not in world, self._buffer.ancestors(base))
        return root, self._buffer.lookup(base, root, None)

    def catch_up(self) -> None:
        self._gate.open = False
        for subscription in self._tf:
            drain(subscription)
        if self._odometry and not self._intake.odometry_is_on_tf:
            drain(self._odometry)
        self._aids.catch_up()
        self._settle()

    def note(self, finding: Finding) -> None:
        if finding.blocking:
            self._faults[finding.key] = finding
        self._tell(finding)

    def _listen(self) -> None:
        self._faults.clear()
        self.sensors = SensorTopics(self._topic_wiring, self._settings, self._on_sensor, self.note)
        self.discover()
        self._odometry = None
        if topic := self._settings.odom_topic:
            take = partial(self._on_motion, topic, ODOMETRY_TYPE)
            self._odometry = self._topic_wiring.subscribe(
                Odometry, topic, take, BATCHED_ODOMETRY, callback_group=self._gate
            )

    def _on_sensor(self, topic: str, type_name: str, messages: Iterable[Message]) -> None:
        self._faults.clear()
        self.catch_up()  # first, so that after a jump in time no tf from before it is left in the queue
        for message in messages:
            self._take(topic, type_name, message)
        self._settle()

    def _on_tf(self, topic: str, message: TFMessage) -> None:
        if self._settings.publish_odom_tf:  # our own output is not odometry
            odom = self._settings.odom_frame_id
            message.transforms = [each for each in message.transforms if frame_name(each.header.frame_id) != odom]
        self._on_motion(topic, TF_TYPE, message)

    def _on_motion(self, topic: str, type_name: str, message: Message) -> None:
        self._take(topic, type_name, message)
        if self._gate.open:
            self.catch_up()

    def _take(self, topic: str, type_name: str, message: Message) -> None:
        self._intake.take(topic, type_name, message)
        self._check.observe(topic, type_name, message, self._settings)

    def _settle(self) -> None:
        for reading in self._intake.ready():
            self._deliver(reading)
        self._gate.open = self._intake.waiting
        for finding in self._intake.findings:
            self._tell(finding)

    def _tell(self, finding: Finding) -> None:
        if finding.key not in self.findings:
            self.findings[finding.key] = finding
            self._wiring.log.warning(str(finding))
