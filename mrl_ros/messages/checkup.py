"""Examines a robot's messages, live or from a bag, for what would keep it from localizing well."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

import numpy as np

from mrl_ros.frames import SECOND, Frame
from mrl_ros.geometry import to_planar
from mrl_ros.messages.basics import ODOMETRY_TYPE, TF_TYPE, Message, frame_name, is_static, stamp_ns
from mrl_ros.messages.findings import Finding, lag_text, skewed, standing_still
from mrl_ros.messages.intake import Intake, Reading, Skipped
from mrl_ros.messages.sensors import frame_points
from mrl_ros.messages.transforms import TransformBuffer
from mrl_ros.settings import Settings

MIN_RATE = 2.0  # Hz
MIN_POINTS = 20
MAX_TILT = 10.0  # degrees
MAX_LAG = 1.0  # seconds from a message's stamp to its arrival
MAX_SKEW = 0.3  # seconds between the lags of a sensor and the odometry


@dataclass
class _Stream:
    topic: str = ""
    stamps: list[float] = field(default_factory=list)
    lags: list[float] = field(default_factory=list)
    points: list[int] = field(default_factory=list)
    last_frame: Frame | None = None

    def add(self, topic: str, stamp: int, arrival_ns: int) -> None:
        self.topic = self.topic or topic
        if topic == self.topic:
            self.stamps.append(stamp / SECOND)
            self.lags.append((arrival_ns - stamp) / SECOND)

    @property
    def period(self) -> float:
        """NaN until there are two messages."""
        return float(np.median(np.diff(self.stamps))) if len(self.stamps) > 1 else math.nan

    def __str__(self) -> str:
        return f"{self.topic}, {len(self.stamps)} messages" + (
            f" at {1 / self.period:.1f} Hz" if self.period > 0 else ""
        )


class Checkup:
    """Give it every sensor, tf and odometry message, then ask for the facts and the findings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._intake = Intake(TransformBuffer(), settings, wait=settings.transform_tolerance)
        self._sensors: dict[str, _Stream] = defaultdict(_Stream)  # by frame
        self._odometry = _Stream()
        self._odometry_is_static = False
        self._skips: Counter[str] = Counter()  # by the finding's key

    def observe(self, topic: str, type_name: str, arrival_ns: int, message: Message) -> None:
        if type_name in (TF_TYPE, ODOMETRY_TYPE):
            for stamped in message.transforms if type_name == TF_TYPE else [message]:
                if frame_name(stamped.header.frame_id) == self.settings.odom_frame_id:
                    self._observe_odometry(topic, stamped, arrival_ns)
        else:
            self._sensors[frame_name(message.header.frame_id)].add(topic, stamp_ns(message.header.stamp), arrival_ns)
        self._intake.take(topic, type_name, message)
        self._count(self._intake.settle())

    def facts(self) -> list[str]:
        lines = [f"Sensor '{name}': {stream}{_describe(stream)}" for name, stream in self._sensors.items()]
        return [*lines, f"Odometry: {self._odometry if self._odometry.stamps else 'none'}"]

    def findings(self) -> list[Finding]:
        self._count(self._intake.settle(final=True))
        found = [*self._intake_findings(), *self._tree_findings()]
        for name, stream in self._sensors.items():
            found += [*self._timing_findings(name, stream), *_view_findings(name, stream)]
        if not self._sensors:
            found.append(Finding("sensor", "No sensor message came.", "Start the driver, and check the namespace."))
        return list({finding.key: finding for finding in found}.values())

    def _observe_odometry(self, topic: str, stamped: Message, arrival_ns: int) -> None:
        stamp = stamp_ns(stamped.header.stamp)
        if is_static(topic):
            below = [self.settings.base_frame_id, *self._intake.buffer.ancestors(self.settings.base_frame_id)]
            self._odometry_is_static |= frame_name(stamped.child_frame_id) in below
        elif self._odometry.stamps[-1:] != [stamp / SECOND]:  # some robots publish two children of the frame
            self._odometry.add(topic, stamp, arrival_ns)

    def _count(self, outcomes: list[Reading | Skipped]) -> None:
        for outcome in outcomes:
            if isinstance(outcome, Skipped):
                self._skips[outcome.finding.key] += 1
            else:
                stream = self._sensors[outcome.frame.frame_id]
                stream.last_frame = outcome.frame
                stream.points.append(len(frame_points(outcome.frame)))

    def _intake_findings(self) -> Iterator[Finding]:
        """A fault that skips messages blocks if it skips most of a sensor's. A few are normal as a recording ends."""
        for finding in self._intake.findings:
            kind, _, name = finding.key.partition(":")
            if (skipped := self._skips[finding.key]) and name in self._sensors and kind != "jump":
                total = len(self._sensors[name].stamps)
                if kind == "malformed" or skipped > min(3, total / 2):
                    cause = f"{finding.cause} This affects {skipped} of {total} messages."
                    yield Finding(finding.key, cause, finding.fix, blocking=skipped > total / 2)
            else:
                yield finding

    def _tree_findings(self) -> Iterator[Finding]:
        buffer = self._intake.buffer
        for child, (first, second) in buffer.contested.items():
            cause = f"The frame '{child}' has two parents in tf, '{first}' and '{second}'."
            yield Finding(f"parents:{child}", cause, "Stop one of the two publishers.", blocking=False)
        for parent, child in sorted(buffer.invalid_links):
            cause = f"Transforms '{parent}' -> '{child}' hold NaN or an all-zero quaternion, and are ignored."
            yield Finding(f"invalid:{child}", cause, "Correct the node that publishes them.", blocking=False)
        if self._odometry_is_static:
            cause = "The odometry is a static transform, so the robot seems never to move."
            yield Finding("static_odometry", cause, "Remove it, and set publish_odom_tf to true.")

    def _timing_findings(self, name: str, stream: _Stream) -> Iterator[Finding]:
        topic, period, lag = stream.topic, stream.period, median(stream.lags)
        if period == 0:
            yield standing_still(name)
        elif period > 1 / MIN_RATE:
            cause = f"{topic} comes at only {1 / period:.1f} Hz."
            yield Finding(f"rate:{name}", cause, "Raise the rate to 5 Hz or more, or drive slowly.", blocking=False)
        elif gaps := [gap for gap in np.diff(stream.stamps) if gap > max(1.0, 3 * period)]:
            cause = f"{topic} has {len(gaps)} gap(s) of up to {max(gaps):.1f} s, in which the status is lost."
            yield Finding(f"gaps:{name}", cause, "Check the cable, the network and the CPU load.", blocking=False)

        if self._odometry.lags and abs(skew := lag - median(self._odometry.lags)) > MAX_SKEW:
            yield skewed(name, skew, blocking=abs(skew) > MAX_LAG)
        elif abs(lag) > MAX_LAG:
            cause = f"The stamps on {topic} run {lag_text(lag)} the clock of the computer that received them."
            fix = "In a simulation, set use_sim_time to true; on a robot, synchronize the clocks (chrony)."
            yield Finding(f"clock:{name}", cause, fix, blocking=False)


def _view_findings(name: str, stream: _Stream) -> Iterator[Finding]:
    if stream.last_frame is None:
        return
    if (points := median(stream.points)) < MIN_POINTS:
        cause = f"A typical message on {stream.topic} holds only {points:.0f} valid points."
        yield Finding(f"points:{name}", cause, "Uncover the sensor, and check range_min and range_max in its driver.")
    if MAX_TILT < (tilt := _tilt(stream.last_frame)) < 180 - MAX_TILT:
        cause = (
            f"The sensor '{name}' is tilted by {min(tilt, 180 - tilt):.0f} degrees, so it sees the floor or ceiling."
        )
        yield Finding(f"tilt:{name}", cause, "Level it, or correct its transform (angles are radians).", blocking=False)


def _describe(stream: _Stream) -> str:
    if (frame := stream.last_frame) is None:
        return ""
    x, y, yaw = to_planar(frame.T_base_sensor)
    mounting = f"at x {x:.2f} m, y {y:.2f} m, yaw {math.degrees(yaw):.0f} degrees"
    return f", {median(stream.points):.0f} points each, {mounting}" + (", upside down" if _tilt(frame) > 90 else "")


def _tilt(frame: Frame) -> float:
    return math.degrees(math.acos(np.clip(frame.T_base_sensor[2, 2], -1, 1)))
