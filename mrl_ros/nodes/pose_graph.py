"""The `pose_graph` node: refines each belief of `mcl`, and publishes `map → odom`, the pose and the status."""

import time
from collections.abc import Mapping

from mrl_ros_msgs import msg
from rclpy.node import Node
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from mrl_ros.geometry import inverse
from mrl_ros.graph.backend import Backend
from mrl_ros.graph.easing import Easing
from mrl_ros.graph.settings import GraphSettings
from mrl_ros.nodes.convert import transform_message
from mrl_ros.nodes.outputs import Reports
from mrl_ros.nodes.parameters import Parameters
from mrl_ros.nodes.pose_graph_messages import FIX_QOS, FIX_TOPIC, belief_in
from mrl_ros.nodes.qos import SENSOR, TF
from mrl_ros.nodes.wiring import Gate, Wiring, drain, queued
from mrl_ros.results import Belief

WATCH = 1.0  # seconds between looks at the heartbeat of `mcl`
PATIENCE = 3  # looks that find none


class PoseGraphNode(Node):
    def __init__(self) -> None:
        super().__init__("pose_graph")

    def start(self, wiring: Wiring, given: Mapping[str, object]) -> None:
        parameters = Parameters(self, GraphSettings, given)
        self._backend, self._easing = Backend(parameters.settings, wiring.log.warning), Easing()
        self._last: tuple[Belief, str] | None = None  # that was reported, with its map's frame
        self._tf, self._reports = wiring.publisher(TFMessage, "/tf", TF), Reports(wiring)
        self._fixes = wiring.subscribe(msg.Fix, FIX_TOPIC, self._on_fix, FIX_QOS)
        self._beats = wiring.subscribe(Bool, "mrl/ok", lambda _: None, SENSOR, callback_group=Gate())
        self._missed = 0
        wiring.every(WATCH, self._watch)
        wiring.callback(self._withdraw, "the node has been stopped")
        wiring.callback(drain, self._fixes)
        parameters.watch(self._on_settings, wiring)

    def _on_fix(self, fix: msg.Fix) -> None:
        began = time.perf_counter()
        belief = self._backend.process(belief_in(fix))
        T_map_base = self._easing.eased(belief, self._backend.settings.smoothing_time)
        if fix.broadcast and T_map_base is not None:
            T_map_odom = T_map_base @ inverse(belief.T_odom_base)
            link = transform_message(fix.broadcast_stamp_ns, fix.map_frame, fix.odom_frame, T_map_odom)
            self._tf.publish(TFMessage(transforms=[link]))
        milliseconds = fix.milliseconds and fix.milliseconds + 1000 * (time.perf_counter() - began)
        details = {"ready": fix.ready, "searching": fix.searching, "milliseconds": milliseconds}
        self._reports.send(belief, fix.map_frame, fix.event, **details)
        self._last, self._missed = (belief, fix.map_frame), 0

    def _on_settings(self, settings: GraphSettings) -> None:
        self._backend.settings = settings

    def _watch(self) -> None:
        self._missed = 0 if list(queued(self._beats)) else self._missed + 1
        if self._missed >= PATIENCE:
            self._withdraw("the mcl node has fallen silent")

    def _withdraw(self, reason: str) -> None:
        """The status is latched, and must not outlive its source."""
        if self._last:
            (belief, map_frame), self._last = self._last, None
            self._reports.send(self._backend.process(belief.withdrawn(reason)), map_frame, msg.Status.EVENT_IDLE)
