"""A bag as the frames that a localizer takes."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from mrl_ros.frames import LaserFrame
from mrl_ros.messages import bag_topics, findings, names
from mrl_ros.messages.bags import Bag, Record
from mrl_ros.messages.basics import GNSS_TYPE, IMU_TYPE, is_static
from mrl_ros.messages.intake import Intake, Reading, Skipped
from mrl_ros.messages.sensors import SENSORS
from mrl_ros.messages.topics import PICTURES, slices
from mrl_ros.messages.transforms import TransformBuffer
from mrl_ros.settings import Settings

WAIT = 10.0  # seconds of the recording; unlike on a robot, waiting costs nothing


class Playback:
    """Yields one Reading or Skipped for each sensor message, copies aside, in the order of recording.

    `stand_ins` are used only if the bag has none of `sensors`, or if their topic is among `topics`.
    """

    def __init__(
        self,
        bag: Bag,
        settings: Settings,
        topics: Sequence[str] = (),
        *,
        namespace: str = "",
        use_odometry: bool = True,
        sensors: Collection[str] = SENSORS,
        stand_ins: Collection[str] = (),
    ) -> None:
        self.bag, self._namespace = bag, namespace
        self.intake = Intake(TransformBuffer(), settings, wait=WAIT, use_odometry=use_odometry)
        found = bag_topics.sensor_topics(bag, settings, topics, namespace, sensors, stand_ins)
        # Images without a calibration are kept only if there is nothing else, so that the fault is named.
        self.topics = found if topics else [topic for topic in found if topic.calibrated] or found
        for topic in found:
            if topic not in self.topics:
                self.intake.note(findings.left_uncalibrated(topic.name, names.info_topic(topic.name)))
        for name, cloud in ({} if topics else slices(self.topics)).items():
            self.intake.note(findings.left_slice(name, cloud))
            self.topics = [topic for topic in self.topics if topic.name != name]
        self.sensor_topics = [topic.name for topic in self.topics]
        self.counts: Counter[str] = Counter()  # of messages, by sensor
        for topic in self.topics:
            self.counts[topic.sensor] += topic.count
        self.sensors = frozenset(self.counts)
        images = [topic.name for topic in self.topics if topic.sensor in PICTURES]
        self.info_topics = bag_topics.info_topics(bag, images, namespace) if images else []
        imu = "" if self.sensors == {LaserFrame.sensor} else settings.imu_topic
        self.imu_topic = bag_topics.one_of_type(bag, IMU_TYPE, imu, namespace)
        self.gnss_topic = bag_topics.one_of_type(bag, GNSS_TYPE, settings.gnss_topic, namespace)

    def __len__(self) -> int:
        return self.counts.total()

    def __iter__(self) -> Iterator[Reading | Skipped]:
        for record in self.records():
            yield from self.take(record)
        yield from self.intake.settle(final=True)

    def only(self, *sensors: str) -> "Playback":
        """A playback from the start, of those topics that belong to these sensors. At least one must be in use."""
        topics = [f"/{topic.name.lstrip('/')}" for topic in self.topics if topic.sensor in sensors]
        settings, odometry = self.intake.settings, self.intake.use_odometry
        return Playback(self.bag, settings, topics, namespace=self._namespace, use_odometry=odometry, sensors=sensors)

    def take(self, record: Record) -> list[Reading | Skipped]:
        self.intake.take(record.topic, record.type_name, record.message)
        return self.intake.settle()

    def records(self) -> Iterator[Record]:
        """The messages that matter, after the static transforms and calibrations, which a recorder may get late."""
        bag, sensors, settings = self.bag, self.sensor_topics, self.intake.settings
        tf = bag_topics.tf_topics(bag, sensors)
        wanted = self.intake.use_odometry and settings.odom_topic
        odometry = bag_topics.odometry_topics(bag, sensors, settings, self._namespace)[:1] if wanted else []
        yield from _earliest_last(bag.messages([topic for topic in tf if is_static(topic)]))
        yield from filter(None, map(bag.first, self.info_topics))
        aids = [*self.info_topics, *filter(None, [self.imu_topic, self.gnss_topic])]
        yield from bag.messages([*sensors, *tf, *odometry, *aids])


def _earliest_last(static: Iterable[Record]) -> list[Record]:
    """Only those that bring a new frame, as some drivers repeat theirs for hours. Each frame's first value stays."""
    children: set[str] = set()
    firsts = []
    for record in static:
        if new := {link.child_frame_id for link in record.message.transforms} - children:
            children |= new
            firsts.append(record)
    return firsts[::-1]
