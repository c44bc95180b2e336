"""What a robot acts on: tf, the pose, the status and the heartbeat."""

from collections import deque
from collections.abc import Callable

from geometry_msgs.msg import PoseWithCovarianceStamped
from mrl_ros_msgs import msg
from std_msgs.msg import Bool
from tf2_msgs.msg import TFMessage

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, inverse
from mrl_ros.nodes.convert import best_pose, header, transform_message
from mrl_ros.nodes.qos import LATCHED, RELIABLE, TF
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.results import Belief, Status
from mrl_ros.settings import MclSettings


def may_act_on(belief: Belief, settings: MclSettings) -> bool:
    return bool(belief.hypotheses) and (belief.status is Status.LOCALIZED or settings.publish_best_guess)


class Outputs:
    def __init__(self, wiring: Wiring, robot_root: Callable[[], tuple[str, Transform]]) -> None:
        self._robot_root = robot_root
        self._tf = wiring.publisher(TFMessage, "/tf", TF)
        self._pose = wiring.publisher(PoseWithCovarianceStamped, "mrl/pose", RELIABLE)
        self._status = wiring.publisher(msg.Status, "mrl/status", LATCHED)
        self._ok = wiring.publisher(Bool, "mrl/ok", RELIABLE)
        self.fix_stamps: deque[int] = deque(maxlen=200)
        self._odometry_stamp: int | None = None
        self._was_ok = False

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
            T_map_odom = belief.hypotheses[0].T_map_base @ inverse(belief.T_odom_base)
            links.append(transform_message(dated, settings.global_frame_id, odom, T_map_odom))
        if links:
            self._tf.publish(TFMessage(transforms=links))

    def status(self, belief: Belief, map_frame: str, event: int, **details: bool | float) -> None:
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
        if self._was_ok and not belief.ok:  # bad news does not wait for the next beat
            self.beat(False)
        self._status.publish(status)

    def beat(self, ok: bool) -> None:
        self._was_ok = bool(ok)
        self._ok.publish(Bool(data=self._was_ok))
