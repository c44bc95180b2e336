"""Examines a robot's messages, live or from a bag, for what would keep it from localizing well."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.messages.basics import (
    GNSS_TYPE,
    IMU_TYPE,
    ODOMETRY_TYPE,
    TF_TYPE,
    Message,
    frame_name,
    is_static,
    stamp_ns,
)
from mrl_ros.messages.findings import Finding, lag_text, skewed, standing_still
from mrl_ros.messages.intake import Intake, Reading, Skipped
from mrl_ros.messages.sensors import SENSOR_TYPES, SENSORS, sensor_of
from mrl_ros.messages.streams import SensorStream, Stream
from mrl_ros.messages.topics import PICTURES
from mrl_ros.messages.transforms import TransformBuffer
from mrl_ros.settings import Settings

MIN_RATE = 2.0  # Hz
MAX_LAG = 1.0  # seconds from a message's stamp to its arrival
MAX_SKEW = 0.3  # seconds between the lags of a sensor and the odometry
AID_NAMES = {IMU_TYPE: "IMU", GNSS_TYPE: "GNSS"}


class Checkup:
    """Give it every message that the nodes would take, then ask for the facts and the findings."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._intake = Intake(TransformBuffer(), settings, wait=settings.transform_tolerance)
        self._sensors: dict[tuple[str, str], SensorStream] = {}
        self._aids: dict[str, Stream] = defaultdict(Stream)  # by type
        self._odometry = Stream()
        self._odometry_is_static = False
        self._skips: Counter[str] = Counter()  # by the finding's key

    def observe(self, topic: str, type_name: str, arrival_ns: int, message: Message) -> None:
        if type_name in (TF_TYPE, ODOMETRY_TYPE):
            for stamped in message.transforms if type_name == TF_TYPE else [message]:
                if frame_name(stamped.header.frame_id) == self.settings.odom_frame_id:
                    self._observe_odometry(topic, stamped, arrival_ns)
        elif type_name in SENSOR_TYPES:
            stream = self._stream(sensor_of(topic, type_name, message), topic, frame_name(message.header.frame_id))
            stream.add(topic, stamp_ns(message.header.stamp), arrival_ns)
        elif type_name in AID_NAMES:
            self._aids[type_name].add(topic, stamp_ns(message.header.stamp), arrival_ns)
        self._intake.take(topic, type_name, message)
        self._count(self._intake.settle())

    def facts(self) -> list[str]:
        lines = [f"Sensor '{stream.frame_id}': {stream.description()}" for stream in self._sensors.values()]
        lines += [f"{AID_NAMES[type_name]}: {stream}" for type_name, stream in self._aids.items()]
        return [*lines, f"Odometry: {self._odometry if self._odometry.stamps else 'none'}"]

    def findings(self) -> list[Finding]:
        """Of a laser, a LiDAR and a camera, only the first that the robot has can block: it may need no other."""
        self._count(self._intake.settle(final=True))
        found = [*self._intake_findings(), *self._tree_findings()]
        for stream in self._sensors.values():
            found += [*self._timing_findings(stream.frame_id, stream), *stream.findings()]
        if not self._sensors:
            found.append(Finding("sensor", "No sensor message came.", "Start the driver, and check the namespace."))
        first = min((stream.sensor for stream in self._sensors.values()), key=SENSORS.index, default=None)
        for index, finding in enumerate(found):
            if (streams := self._concerned(finding)) and all(stream.sensor != first for stream in streams):
                found[index] = replace(finding, blocking=False)
        return list({finding.key: finding for finding in found}.values())

    def _stream(self, sensor: str, topic: str, frame_id: str) -> SensorStream:
        """Cameras may share a frame, and lasers a topic."""
        key = sensor, topic if sensor in PICTURES else frame_id
        return self._sensors.get(key) or self._sensors.setdefault(key, SensorStream(frame_id=frame_id, sensor=sensor))

    def _concerned(self, finding: Finding) -> list[SensorStream]:
        _, colon, name = finding.key.partition(":")
        return [stream for stream in self._sensors.values() if colon and name in (stream.frame_id, stream.topic)]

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
                frame = outcome.frame
                self._stream(frame.sensor, self._intake.topics[frame], frame.frame_id).add_frame(frame)

    def _intake_findings(self) -> Iterator[Finding]:
        """A fault that skips messages blocks if it skips most of a sensor's. A few are normal as a recording ends."""
        for finding in self._intake.findings:
            if (skipped := self._skips[finding.key]) and (streams := self._concerned(finding)):
                total = sum(len(stream.stamps) for stream in streams)
                if finding.key.startswith("malformed") or skipped > min(3, total / 2):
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

    def _timing_findings(self, name: str, stream: Stream) -> Iterator[Finding]:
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
