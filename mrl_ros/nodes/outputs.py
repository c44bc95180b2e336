"""What a robot acts on: tf, the pose, the status and the heartbeat."""

import time
from collections import deque
from collections.abc import Callable, Mapping

from geometry_msgs.msg import PoseWithCovarianceStamped
from mrl_ros_msgs import msg
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, inverse
from mrl_ros.graph.settings import SuiteSettings
from mrl_ros.nodes.convert import best_pose, header, transform_message
from mrl_ros.nodes.pose_graph_messages import FIX_QOS, FIX_TOPIC, fix_message
from mrl_ros.nodes.qos import LATCHED, RELIABLE, TF
from mrl_ros.nodes.wiring import Gate, Wiring, queued
from mrl_ros.results import Belief, Status
from mrl_ros.settings import MclSettings

STATUS_TOPIC = "mrl/status"
ANSWER_SECONDS = 1.0  # within which `pose_graph` turns a fix into a status, if it is alive


def may_act_on(belief: Belief, settings: MclSettings) -> bool:
    return bool(belief.hypotheses) and (belief.status is Status.LOCALIZED or settings.publish_best_guess)


class Reports:
    """The pose and the status. Whichever node owns `map → odom` publishes them, so that they follow it."""

    def __init__(self, wiring: Wiring) -> None:
        self._pose = wiring.publisher(PoseWithCovarianceStamped, "mrl/pose", RELIABLE)
        self._status = wiring.publisher(msg.Status, STATUS_TOPIC, LATCHED)

    def send(self, belief: Belief, map_frame: str, event: int, **details: bool | float) -> None:
        status = msg.Status(
            header=header(belief.stamp_ns, map_frame),
            status=belief.status.value,
            confidence=float(belief.confidence),
            reason=belief.reason,
            coasting=bool(belief.coasting),
            map_id=belief.map_id,
            sensor_frame_id=belief.frame_id,
            event=event,
            **details,
        )
        if belief.hypotheses:
            pose = best_pose(belief, map_frame)
            status.has_pose, status.pose = True, pose.pose
            if event != msg.Status.EVENT_IDLE:
                self._pose.publish(pose)
        self._status.publish(status)


class Outputs:
    """Those of an `mcl` that runs without `pose_graph`."""

    def __init__(self, wiring: Wiring, robot_root: Callable[[], tuple[str, Transform]]) -> None:
        self._robot_root = robot_root
        self._tf = wiring.publisher(TFMessage, "/tf", TF)
        self._ok = wiring.publisher(Bool, "mrl/ok", RELIABLE)
        self.fix_stamps: deque[int] = deque(maxlen=200)
        self._odometry_stamp: int | None = None
        self._was_ok = False
        self._send = self._sender(wiring)

    def transforms(self, belief: Belief, settings: MclSettings, *, has_odometry: bool) -> None:
        links, odom = [], settings.odom_frame_id
        if settings.publish_odom_tf and belief.stamp_ns != self._odometry_stamp:  # tf2 refuses a repeat
            self._odometry_stamp = belief.stamp_ns
            root, T_base_root = self._robot_root()  # a frame may have only one parent
            links.append(transform_message(belief.stamp_ns, odom, root, belief.T_odom_base @ T_base_root))
        # Motion taken from the sensor is in an odometry frame of our own, which means nothing unless we publish it.
        meaningful = has_odometry or settings.publish_odom_tf
        dated = belief.stamp_ns + round(settings.transform_tolerance * SECOND)
        is_new = not self.fix_stamps or self.fix_stamps[-1] != dated
        if settings.tf_broadcast and may_act_on(belief, settings) and meaningful and is_new:
            self.fix_stamps.append(dated)
            links += self._map_links(belief, settings, dated)
        if links:
            self._tf.publish(TFMessage(transforms=links))

    def status(self, belief: Belief, map_frame: str, event: int, **details: bool | float) -> None:
        if self._was_ok and not belief.ok:  # bad news does not wait for the next beat
            self.beat(False)
        self._send(belief, map_frame, event, **details)

    def beat(self, ok: bool) -> None:
        self._was_ok = bool(ok)
        self._ok.publish(Bool(data=self._was_ok))

    def _sender(self, wiring: Wiring) -> Callable[..., None]:
        return Reports(wiring).send

    def _map_links(self, belief: Belief, settings: MclSettings, stamp_ns: int) -> list[object]:
        T_map_odom = belief.hypotheses[0].T_map_base @ inverse(belief.T_odom_base)
        return [transform_message(stamp_ns, settings.global_frame_id, settings.odom_frame_id, T_map_odom)]


class ThroughGraph(Outputs):
    """Leaves `map → odom`, the pose and the status to `pose_graph`, and tells it what the parameters ask for."""

    _broadcast: tuple[int, str] | None = None
    _waiting_since: float | None = None

    def beat(self, ok: bool) -> None:
        """Without that node there is no tf. A subscriber is no sign of it: it may hang, or be a recorder."""
        if list(queued(self._answers)):
            self._waiting_since = None
        super().beat(ok and (self._waiting_since is None or time.monotonic() - self._waiting_since < ANSWER_SECONDS))

    def _sender(self, wiring: Wiring) -> Callable[..., None]:
        self._fixes = wiring.publisher(msg.Fix, FIX_TOPIC, FIX_QOS)
        self._answers = wiring.subscribe(
            msg.Status, STATUS_TOPIC, lambda _: None, RELIABLE, callback_group=Gate(), raw=True
        )
        return self._forward

    def _map_links(self, belief: Belief, settings: MclSettings, stamp_ns: int) -> list[object]:
        self._broadcast = stamp_ns, settings.odom_frame_id
        return []

    def _forward(self, belief: Belief, map_frame: str, event: int, **details: bool | float) -> None:
        self._fixes.publish(fix_message(belief, self._broadcast, map_frame=map_frame, event=event, **details))
        self._broadcast, self._waiting_since = None, self._waiting_since or time.monotonic()


def outputs_for(node: Node, given: Mapping[str, object]) -> type[Outputs]:
    """The owner of `map → odom` is chosen at the start, and never changes."""
    ((name, default, description),) = SuiteSettings.from_parameters(given).parameters()
    descriptor = ParameterDescriptor(description=description, dynamic_typing=True, read_only=True)
    chosen = SuiteSettings.from_parameters({name: node.declare_parameter(name, default, descriptor).value})
    return ThroughGraph if chosen.use_pose_graph else Outputs
