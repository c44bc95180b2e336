"""A bag as the frames that a localizer takes."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from mrl_ros.errors import InputError
from mrl_ros.messages.bags import Bag, Record
from mrl_ros.messages.basics import ODOMETRY_TYPE, TF_TYPE, frame_name, is_static
from mrl_ros.messages.intake import Intake, Reading, Skipped
from mrl_ros.messages.sensors import DECODERS
from mrl_ros.messages.transforms import TransformBuffer
from mrl_ros.settings import Settings

WAIT = 10.0  # seconds of the recording; unlike on a robot, waiting costs nothing


class Playback:
    """Yields one Reading or Skipped for each sensor message, copies aside."""

    def __init__(
        self,
        bag: Bag,
        settings: Settings,
        topics: Sequence[str] = (),
        *,
        namespace: str = "",
        use_odometry: bool = True,
    ) -> None:
        self.bag, self._namespace = bag, namespace
        self.sensor_topics = sensor_topics(bag, topics, namespace)
        self.intake = Intake(TransformBuffer(), settings, wait=WAIT, use_odometry=use_odometry)

    def __len__(self) -> int:
        return self.bag.count(self.sensor_topics)

    def __iter__(self) -> Iterator[Reading | Skipped]:
        for record in self.records():
            yield from self.take(record)
        yield from self.intake.settle(final=True)

    def take(self, record: Record) -> list[Reading | Skipped]:
        self.intake.take(record.topic, record.type_name, record.message)
        return self.intake.settle()

    def records(self) -> Iterator[Record]:
        """The messages that matter, after the static transforms, which a recorder may get long after the first scan."""
        bag, sensors = self.bag, self.sensor_topics
        tf = tf_topics(bag, sensors)
        wanted = self.intake.use_odometry and self.intake.settings.odom_topic
        odometry = odometry_topics(bag, sensors, self.intake.settings, self._namespace)[:1] if wanted else []
        yield from _earliest_last(bag.messages([topic for topic in tf if is_static(topic)]))
        yield from bag.messages([*sensors, *tf, *odometry])


def sensor_topics(bag: Bag, wanted: Sequence[str] = (), namespace: str = "") -> list[str]:
    """The bag's names for the wanted topics, or for all in the namespace that a decoder exists for."""
    found = {PurePosixPath("/", topic): topic for topic in bag.topics(*DECODERS)}
    if not found:
        raise InputError(
            f"The bag {bag.path} holds no {' or '.join(DECODERS)} messages (its topics: "
            f"{', '.join(bag.topics()) or 'none'}). Record the sensor's topic too."
        )
    root = PurePosixPath("/", namespace)
    chosen = [root / topic for topic in wanted] or [name for name in found if name.is_relative_to(root)]
    if missing := [name for name in chosen or [root] if name not in found]:
        raise InputError(
            f"The bag {bag.path} has no sensor messages on {missing[0]}. Choose from {', '.join(found.values())}."
        )
    return sorted({found[name] for name in chosen})


def tf_topics(bag: Bag, sensors: Sequence[str]) -> list[str]:
    """Leaves out the tf of other robots, which may use the same frame names, and simulators' true poses."""
    named = [topic for topic in bag.topics(TF_TYPE) if topic.rpartition("/")[2] in ("tf", "tf_static")]
    return [topic for topic in named if _depth_shared(topic, sensors) >= 0] or named or bag.topics(TF_TYPE)


def odometry_topics(bag: Bag, sensors: Sequence[str], settings: Settings, namespace: str) -> list[str]:
    """Likeliest first. Only one may be used, as two estimates of the same motion do not mix."""

    def rank(topic: str) -> tuple[bool, bool, int, bool]:
        first = next(bag.messages([topic]), None)
        in_frame = first is not None and frame_name(first.message.header.frame_id) == settings.odom_frame_id
        named = PurePosixPath("/", topic) == PurePosixPath("/", namespace, settings.odom_topic)
        return in_frame, named, _depth_shared(topic, sensors), topic.endswith("odom")

    return sorted(bag.topics(ODOMETRY_TYPE), key=rank, reverse=True)


def _earliest_last(static: Iterable[Record]) -> list[Record]:
    """Only those that bring a new frame, as some drivers repeat theirs for hours. Each frame's first value stays."""
    children: set[str] = set()
    firsts = []
    for record in static:
        if new := {link.child_frame_id for link in record.message.transforms} - children:
            children |= new
            firsts.append(record)
    return firsts[::-1]


def _depth_shared(topic: str, sensors: Sequence[str]) -> int:
    """The depth of the topic's namespace if a sensor is inside it, else -1."""
    namespace = PurePosixPath("/", topic).parent
    return len(namespace.parts) if any(PurePosixPath("/", s).is_relative_to(namespace) for s in sensors) else -1
