"""What the stages hand to each other, to messages and back without loss."""

from array import array
from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

import numpy as np
from mrl_ros_msgs import msg

from mrl_ros.frames import CameraFrame, DepthFrame, Frame, GnssFix, LabelFrame, LaserFrame, LidarFrame
from mrl_ros.geometry import Array
from mrl_ros.messages.basics import stamp_ns
from mrl_ros.nodes.convert import header
from mrl_ros.results import Belief, Candidates, Hint, Hypothesis, Match, Matches, Search, Status

MAP_TOPIC = "mrl/map"
OBSERVATION_TOPIC = "mrl/observation"
CANDIDATES_TOPIC = "mrl/candidates"
MATCHES_TOPIC = "mrl/matches"

FRAMES: dict[str, type[Frame]] = {
    kind.sensor: kind for kind in (LaserFrame, LidarFrame, CameraFrame, DepthFrame, LabelFrame)
}
GNSS = "gnss."


def frame_message(frame: Frame) -> msg.SensorFrame:
    """A number travels as an array without dimensions, and None not at all."""
    values = {name: value for name, value in vars(frame).items() if name not in ("stamp_ns", "frame_id", "gnss")}
    values |= {GNSS + name: value for name, value in vars(frame.gnss).items()} if frame.gnss else {}
    arrays = [_named_array(name, np.asarray(value)) for name, value in values.items() if value is not None]
    return msg.SensorFrame(header=header(frame.stamp_ns, frame.frame_id), sensor=frame.sensor, arrays=arrays)


def frame_from(message: msg.SensorFrame) -> Frame:
    values: dict[str, Any] = {}
    fix: dict[str, Any] = {"altitude": None}
    for each in message.arrays:
        value = np.frombuffer(each.data, each.dtype).reshape(each.shape)
        if each.name.startswith(GNSS):
            fix[each.name.removeprefix(GNSS)] = tuple(value.tolist()) if value.ndim else value.item()
        else:
            values[each.name] = value if value.ndim else value.item()
    gnss = GnssFix(**fix) if "stamp_ns" in fix else None
    return FRAMES[message.sensor](stamp_ns(message.header.stamp), message.header.frame_id, gnss=gnss, **values)


def belief_message(belief: Belief) -> msg.Belief:
    return msg.Belief(
        search=_search_message(Search(belief.stamp_ns, belief.frame_id, belief.map_id, belief.hint)),
        status=belief.status.value,
        confidence=float(belief.confidence),
        reason=belief.reason,
        coasting=bool(belief.coasting),
        ok=bool(belief.ok),
        wants_search=bool(belief.wants_search),
        base_in_odom=_flat(belief.T_odom_base),
        poses=_flat([each.T_map_base for each in belief.hypotheses]),
        covariances=_flat([each.covariance for each in belief.hypotheses]),
        probabilities=_flat([each.probability for each in belief.hypotheses]),
    )


def belief_from(message: msg.Belief) -> Belief:
    search = _search_from(message.search)
    hypotheses = map(Hypothesis, _square(message.poses, 4), _square(message.covariances, 6), message.probabilities)
    return Belief(
        search.stamp_ns,
        search.frame_id,
        search.map_id,
        Status(message.status),
        message.confidence,
        message.reason,
        tuple(hypotheses),
        _square(message.base_in_odom, 4)[0],
        coasting=message.coasting,
        ok=message.ok,
        wants_search=message.wants_search,
        hint=search.hint,
    )


def candidates_message(candidates: Candidates, frame: msg.SensorFrame) -> msg.Candidates:
    return msg.Candidates(frame=frame, search=_search_message(candidates.search), poses=_flat(candidates.T_map_base))


def candidates_from(message: msg.Candidates) -> Candidates:
    return Candidates(_search_from(message.search), _square(message.poses, 4))


def matches_message(matches: Matches) -> msg.Matches:
    return msg.Matches(
        search=_search_message(matches.search),
        poses=_flat([match.T_map_base for match in matches.matches]),
        covariances=_flat([match.covariance for match in matches.matches]),
        evidence=_flat([match.evidence for match in matches.matches]),
        fit=_flat([match.fit for match in matches.matches]),
        conflict=_flat([match.conflict for match in matches.matches]),
        unmapped=_flat([match.unmapped for match in matches.matches]),
    )


def matches_from(message: msg.Matches) -> Matches:
    poses, covariances = _square(message.poses, 4), _square(message.covariances, 6)
    matches = map(Match, poses, covariances, message.evidence, message.fit, message.conflict, message.unmapped)
    return Matches(_search_from(message.search), tuple(matches))


def _named_array(name: str, value: Array) -> msg.NamedArray:
    return msg.NamedArray(name=name, dtype=value.dtype.str, shape=value.shape, data=array("B", value.tobytes()))


def _search_message(search: Search) -> msg.Search:
    hint = _flat(astuple(search.hint) if search.hint else ())
    return msg.Search(
        header=header(search.stamp_ns, search.frame_id), sensor=search.sensor, map_id=search.map_id, hint=hint
    )


def _search_from(message: msg.Search) -> Search:
    hint = Hint(*message.hint) if message.hint else None
    return Search(stamp_ns(message.header.stamp), message.header.frame_id, message.map_id, hint, message.sensor)


def _flat(values: Array | Sequence[Array] | Sequence[float]) -> "array[float]":
    return array("d", np.asarray(values, np.float64).tobytes())


def _square(values: "array[float]", side: int) -> Array:
    return np.array(values).reshape(-1, side, side)
