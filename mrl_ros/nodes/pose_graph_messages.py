"""What `mcl` hands to `pose_graph`, to a message and back without loss."""

from array import array
from dataclasses import replace

import numpy as np
from mrl_ros_msgs import msg
from rclpy.qos import QoSProfile

from mrl_ros.geometry import Array
from mrl_ros.nodes.handover import belief_from, belief_message
from mrl_ros.results import Belief, Match, Measured, Position

FIX_TOPIC = "mrl/fix"
FIX_QOS = QoSProfile(depth=50)  # not latched: a node that restarts must not publish old transforms


def fix_message(belief: Belief, broadcast: tuple[int, str] | None, **fields: object) -> msg.Fix:
    """`broadcast` is the stamp and the child frame of `map → odom`, if that is due."""
    fix = msg.Fix(belief=belief_message(replace(belief, hypotheses=belief.hypotheses[:1])), **fields)
    if broadcast:
        fix.broadcast, (fix.broadcast_stamp_ns, fix.odom_frame) = True, broadcast
    if measured := belief.measured:
        fix.motion_covariance = _joined(measured.motion_covariance)
        if match := measured.match:
            scores = np.array([match.evidence, match.fit, match.conflict, match.unmapped])
            fix.match = _joined(match.T_map_base, match.covariance, scores)
        if position := measured.position:
            fix.position = _joined(position.in_map, position.covariance, position.in_base)
            fix.position_stamp_ns = position.stamp_ns
    return fix


def belief_in(fix: msg.Fix) -> Belief:
    if not fix.motion_covariance:
        return belief_from(fix.belief)
    match = position = None
    if len(numbers := np.array(fix.match)):
        match = Match(numbers[:16].reshape(4, 4), numbers[16:52].reshape(6, 6), *numbers[52:].tolist())
    if len(numbers := np.array(fix.position)):
        position = Position(fix.position_stamp_ns, numbers[:3], numbers[3:12].reshape(3, 3), numbers[12:])
    return replace(
        belief_from(fix.belief), measured=Measured(np.reshape(fix.motion_covariance, (6, 6)), match, position)
    )


def _joined(*parts: Array) -> "array[float]":
    return array("d", np.concatenate(parts, axis=None, dtype=np.float64).tobytes())
