"""Pairs sensor messages with their transforms. Bags and live nodes both go through it."""

from collections import deque
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple
from weakref import WeakKeyDictionary

from mrl_ros.frames import SECOND, Frame
from mrl_ros.geometry import Transform, separation
from mrl_ros.messages import findings
from mrl_ros.messages.basics import ODOMETRY_TYPE, TF_TYPE, Message, frame_name, is_static, stamp_ns
from mrl_ros.messages.decoder import Decoder
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.history import JUMP_NS
from mrl_ros.messages.sensors import SENSOR_TYPES, sensor_of
from mrl_ros.messages.transforms import DisconnectedError, OutOfTimeError, TransformBuffer
from mrl_ros.settings import Settings

MAX_RATE = 100  # Hz; bounds the queue of a sensor whose stamps stand still
MAX_QUEUE = 256_000_000  # bytes of one sensor's messages
LATE_IN_A_ROW = 30  # messages; fewer may be a backlog
MAX_REPEATS = 10  # of one stamp; a few come from a coarse clock, or from a merger that runs faster than its lasers
SAME_ORIGIN = 0.2  # metres or radians between one source of odometry and the next, which may well be motion
NEAR_NS = SECOND // 8  # odometry that begins or ends this close to a frame is good enough for it


class Reading(NamedTuple):
    frame: Frame
    T_odom_base: Transform | None  # None where there is no odometry


class Skipped(NamedTuple):
    stamp_ns: int
    finding: Finding
    topic: str = ""


class _Held(NamedTuple):
    number: int
    stamp_ns: int
    topic: str
    type_name: str
    message: Message
    stuck: bool


@dataclass
class _Sensor:
    frame_id: str
    newest_ns: int
    late: int = 0
    repeats: int | None = None  # of the newest stamp; None while the sensor's stamps have never moved
    queue: deque[_Held] = field(default_factory=deque)
    recent: deque[tuple[int, str]] = field(default_factory=lambda: deque(maxlen=20))  # stamps and topics


class Intake:
    """Holds a message until its transforms are in, or until its sensor has sent one that is `wait` seconds newer.

    Each sensor has its own queue, so one that lacks a transform does not hold up the others.
    """

    def __init__(
        self, buffer: TransformBuffer, settings: Settings, *, wait: float = 1.0, use_odometry: bool = True
    ) -> None:
        self.buffer, self.settings, self.wait, self.use_odometry = buffer, settings, wait, use_odometry
        self.problem: Finding | None = None  # why the last message was skipped; None if it was not
        self._findings: dict[str, Finding] = {}
        self.topics: WeakKeyDictionary[Frame, str] = WeakKeyDictionary()  # where each frame came from
        self.originals: dict[str, str] = {}  # for each topic that only repeats another
        self._sensors: dict[tuple[str, str], _Sensor] = {}  # by kind and name
        self._decoder = Decoder(buffer, self.note)
        self._numbers = count()
        self._overtaken: list[tuple[int, Reading | Skipped]] = []
        self._has_odometry: bool | None = None  # None until that is known
        self._last_odometry: tuple[object, Transform] | None = None  # its source and its pose

    @property
    def findings(self) -> list[Finding]:
        """Each fault met so far, once."""
        return list(self._findings.values())

    @property
    def waiting(self) -> bool:
        return any(sensor.queue for sensor in self._sensors.values())

    @property
    def odometry_is_on_tf(self) -> bool:
        return self.settings.odom_frame_id in self.buffer.ancestors(self.settings.base_frame_id)

    def holds(self, message: Message) -> bool:
        return any(held.message is message for sensor in self._sensors.values() for held in sensor.queue)

    def put(self, type_name: str, message: Message, topic: str = "") -> None:
        """A copy of a message that came on another topic, as a filter makes, is dropped."""
        stamp, frame_id = stamp_ns(message.header.stamp), frame_name(message.header.frame_id)
        key = sensor_of(topic, type_name, message), self._decoder.name(topic, type_name, frame_id)
        sensor = self._sensors.get(key) or self._sensors.setdefault(key, _Sensor(frame_id, stamp))
        if original := next((seen for at, seen in sensor.recent if at == stamp and seen != topic), None):
            self.note(findings.copied(topic, original))
            if original not in self.originals:
                self.originals[topic] = original
            return
        sensor.recent.append((stamp, topic))
        if stamp < sensor.newest_ns - JUMP_NS:
            jump = self.note(findings.time_jumped((sensor.newest_ns - stamp) / SECOND))
            self._overtaken += [(held.number, Skipped(held.stamp_ns, jump, held.topic)) for held in sensor.queue]
            sensor.queue.clear()
            self.buffer.rewind(stamp)
        if stamp != sensor.newest_ns:
            sensor.newest_ns, sensor.repeats = stamp, 0
        elif sensor.repeats is not None:
            sensor.repeats += 1
        self._watch_clocks(frame_id, sensor)
        stuck = (sensor.repeats or 0) > MAX_REPEATS
        sensor.queue.append(_Held(next(self._numbers), stamp, topic, type_name, message, stuck))

    def take(self, topic: str, type_name: str, message: Message) -> None:
        """Any sensor, tf, odometry, CameraInfo, IMU or GNSS message."""
        if type_name == TF_TYPE:
            self.buffer.add(message, is_static(topic))
        elif type_name == ODOMETRY_TYPE:
            self.buffer.add_odometry(message)
        elif type_name in SENSOR_TYPES:
            self.put(type_name, message, topic)
        else:
            self._decoder.add_aid(topic, type_name, message)

    def ready(self) -> list[Reading]:
        """The frames whose transforms are in. Call it after each sensor, tf or odometry message."""
        return [outcome for outcome in self.settle() if isinstance(outcome, Reading)]

    def settle(self, *, final: bool = False) -> list[Reading | Skipped]:
        """What became of the messages that need wait no longer, in order of arrival. `final` ends all waiting."""
        settled, self._overtaken = self._overtaken, []
        # The sensor that has waited longest goes first: it may settle for all that there is no odometry.
        for sensor in sorted((each for each in self._sensors.values() if each.queue), key=lambda s: s.queue[0].number):
            queue = sensor.queue
            while queue:
                waited = max((sensor.newest_ns - queue[0].stamp_ns) / SECOND, (len(queue) - 1) / MAX_RATE)
                size = len(queue) * len(getattr(queue[0].message, "data", ()))
                overdue = final or waited >= self.wait or size > MAX_QUEUE
                # Behind a queue of later messages, the odometry has stopped, and a fix for this one would be stale.
                may_outlast = final or (overdue and len(queue) <= 2)
                if (outcome := self._resolve(sensor.frame_id, queue[0], overdue, may_outlast)) is None:
                    break
                held = queue.popleft()
                if isinstance(outcome, Finding):
                    self.problem = self.note(outcome)
                    settled.append((held.number, Skipped(held.stamp_ns, outcome, held.topic)))
                else:
                    self.problem, self.topics[outcome.frame] = None, held.topic
                    settled.append((held.number, outcome))
        return [outcome for _, outcome in sorted(settled)]

    def note(self, finding: Finding) -> Finding:
        self._findings[finding.key] = finding
        return finding

    def _watch_clocks(self, frame_id: str, sensor: _Sensor) -> None:
        """A sensor whose clock is seconds behind still finds transforms, but those of another moment."""
        odometry_ns = self.buffer.newest_ns(self.settings.odom_frame_id) if self.use_odometry else None
        behind_ns = 0 if odometry_ns is None else odometry_ns - sensor.newest_ns
        sensor.late = sensor.late + 1 if behind_ns > SECOND else 0
        if sensor.late == LATE_IN_A_ROW:
            self.note(findings.skewed(frame_id, behind_ns / SECOND))

    def _resolve(self, frame_id: str, held: _Held, overdue: bool, may_outlast: bool) -> Reading | Finding | None:
        """With `may_outlast`, transforms that end just before the message are good enough."""
        if held.stuck:
            return findings.standing_still(frame_id)
        if self._decoder.is_in_world(held.type_name, frame_id, self.settings):
            return findings.in_world(held.topic, frame_id)
        if not overdue and self._decoder.lacks_calibration(held.topic, held.type_name, frame_id):
            return None
        try:
            T_base_sensor = self._lookup(self.settings.base_frame_id, frame_id, held.stamp_ns, may_outlast)
            T_odom_base = self._odometry(held.stamp_ns, overdue, may_outlast) if self.use_odometry else None
        except DisconnectedError:
            return findings.no_mounting(frame_id, self.buffer, self.settings) if overdue else None
        except OutOfTimeError as error:
            return findings.out_of_time(frame_id, error) if overdue else None
        frame = self._decoder.decode(
            held.topic, held.type_name, held.message, T_base_sensor, self.settings, has_odometry=T_odom_base is not None
        )
        return frame if isinstance(frame, Finding) else Reading(frame, T_odom_base)

    def _odometry(self, stamp: int, overdue: bool, may_outlast: bool) -> Transform | None:
        """None if there is no odometry, or none yet. Odometry that exists but is out of time is an error."""
        odom, base = self.settings.odom_frame_id, self.settings.base_frame_id
        try:
            T_odom_base = self._lookup(odom, base, stamp, may_outlast)
        except DisconnectedError:
            if self._has_odometry is not False:
                if not overdue:
                    raise
                self._has_odometry = False
                self.note(findings.no_odometry(self.buffer, self.settings))
            return None
        except OutOfTimeError as error:
            if not self._has_odometry and -self.wait * SECOND <= error.ahead_ns < 0:
                return None
            raise
        self._has_odometry = True
        self._findings.pop("odometry", None)
        return None if self._origin_moved((odom, base, self.odometry_is_on_tf), T_odom_base) else T_odom_base

    def _origin_moved(self, source: object, T_odom_base: Transform) -> bool:
        """Each source has its own origin. A frame without odometry keeps that step from counting as motion."""
        last, self._last_odometry = self._last_odometry, (source, T_odom_base)
        return last is not None and last[0] != source and max(separation(last[1], T_odom_base)) > SAME_ORIGIN

    def _lookup(self, target: str, source: str, stamp: int, may_outlast: bool) -> Transform:
        try:
            return self.buffer.lookup(target, source, stamp, moving_in=self.settings.odom_frame_id)
        except OutOfTimeError as error:
            if abs(error.ahead_ns) > NEAR_NS or (error.ahead_ns > 0 and not may_outlast):
                raise
            return self.buffer.lookup(target, source, error.nearest_ns, moving_in=self.settings.odom_frame_id)
