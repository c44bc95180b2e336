"""Which topics of a bag to read."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from mrl_ros.errors import InputError
from mrl_ros.messages import names
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.basics import INFO_TYPE, ODOMETRY_TYPE, TF_TYPE, frame_name
from mrl_ros.messages.sensors import SENSOR_TYPES, SENSORS, sensor_of
from mrl_ros.messages.topics import PICTURES, Topic, best_named, choose, passed_over
from mrl_ros.settings import Settings


def recorded_sensors(bag: Bag) -> dict[PurePosixPath, tuple[str, str]]:
    """Each topic's name and type. There is at least one."""
    found = {PurePosixPath("/", name): (name, kind) for kind in SENSOR_TYPES for name in bag.topics(kind)}
    if not found:
        raise InputError(
            f"The bag {bag.path} holds no LaserScan, PointCloud2, Image or CompressedImage messages (its topics: "
            f"{', '.join(bag.topics()) or 'none'}). Record the sensor's topic too."
        )
    return found


def sensor_topics(
    bag: Bag,
    settings: Settings,
    wanted: Sequence[str] = (),
    namespace: str = "",
    sensors: Collection[str] = SENSORS,
    stand_ins: Collection[str] = (),
) -> list[Topic]:
    """The wanted topics, or else those of the sensors in the namespace, or else those of the stand-ins."""
    found = recorded_sensors(bag)
    root = PurePosixPath("/", namespace)
    paths = [root / topic for topic in wanted] or [path for path in found if path.is_relative_to(root)]
    if missing := [path for path in paths or [root] if path not in found]:
        offered = ", ".join(sorted(name for name, _ in found.values()))
        raise InputError(f"The bag {bag.path} has no sensor messages on {missing[0]}. Choose from {offered}.")

    topics = [_described(bag, *found[path], settings, {*sensors, *stand_ins}) for path in sorted(set(paths))]
    if wanted:
        if unserved := [topic for topic in topics if topic.sensor not in (*sensors, *stand_ins)]:
            raise _unserved(bag, unserved, [*sensors, *stand_ins], str(root))
        return topics
    if chosen := choose(topics, sensors, str(root)) or choose(topics, stand_ins, str(root)):
        return chosen
    raise _unserved(bag, topics, [*sensors, *stand_ins], str(root))


def tf_topics(bag: Bag, sensors: Sequence[str]) -> list[str]:
    """Leaves out the tf of other robots, which may use the same frame names, and simulators' true poses."""
    named = [topic for topic in bag.topics(TF_TYPE) if topic.rpartition("/")[2] in ("tf", "tf_static")]
    return [topic for topic in named if _depth_shared(topic, sensors) >= 0] or named or bag.topics(TF_TYPE)


def odometry_topics(bag: Bag, sensors: Sequence[str], settings: Settings, namespace: str) -> list[str]:
    """Likeliest first. Only one may be used, as two estimates of the same motion do not mix."""

    def rank(topic: str) -> tuple[bool, bool, int, bool]:
        first = bag.first(topic)
        in_frame = first is not None and frame_name(first.message.header.frame_id) == settings.odom_frame_id
        named = PurePosixPath("/", topic) == PurePosixPath("/", namespace, settings.odom_topic)
        return in_frame, named, _depth_shared(topic, sensors), topic.endswith("odom")

    return sorted(bag.topics(ODOMETRY_TYPE), key=rank, reverse=True)


def one_of_type(bag: Bag, type_name: str, name: str, namespace: str) -> str | None:
    """The topic of that name, or else the likeliest in the namespace. None if the name is empty."""
    wanted = str(PurePosixPath("/", namespace, name))
    found = {str(PurePosixPath("/", topic)): topic for topic in bag.topics(type_name)}
    own = [wanted] if wanted in found else _within(list(found), namespace)
    return found.get(best_named(own, wanted) or "") if name else None


def info_topics(bag: Bag, images: Collection[str], namespace: str) -> list[str]:
    infos = bag.topics(INFO_TYPE)
    return sorted({*_within(infos, namespace), *set(map(names.info_topic, images)).intersection(infos)})


def _within(topics: Sequence[str], namespace: str) -> list[str]:
    return [topic for topic in topics if PurePosixPath("/", topic).is_relative_to(PurePosixPath("/", namespace))]


def _described(bag: Bag, name: str, type_name: str, settings: Settings, served: Collection[str]) -> Topic:
    """From its first message, which is not read if the answer cannot matter."""
    topic = Topic(name, type_name, sensor_of(name, type_name), count=bag.count([name]))
    may_serve = {*served} & ({*PICTURES} if topic.sensor in PICTURES else {topic.sensor})
    if not may_serve or (first := bag.first(name)) is None:
        return topic
    topic = topic.seen(first.message, settings)
    calibrated = topic.sensor not in PICTURES or any(
        (at == names.info_topic(name) or frame_name(info.header.frame_id) == topic.frame_id)
        and (info.k[0] or info.p[0])
        for at, _, _, info in filter(None, map(bag.first, bag.topics(INFO_TYPE)))
    )
    return replace(topic, calibrated=calibrated)


def _unserved(bag: Bag, topics: Sequence[Topic], served: Sequence[str], namespace: str) -> InputError:
    if doubted := [topic for topic in topics if topic.sensor in served]:
        reasons = "; ".join(f"{topic.name} {passed_over(topic, namespace)}" for topic in doubted)
        return InputError(
            f"No topic of the bag {bag.path} seems to be a sensor: {reasons}. Record the sensor's own topic, or name "
            "one with --topic."
        )
    held = ", ".join(f"{topic.name} ({topic.sensor})" for topic in topics)
    return InputError(
        f"The map serves a {' or '.join(sorted(served))}, and cannot use {held} of the bag {bag.path}. "
        "Record such a sensor, or build a map for this one with `mrl map build`."
    )


def _depth_shared(topic: str, sensors: Sequence[str]) -> int:
    """The depth of the topic's namespace if a sensor is inside it, else -1."""
    namespace = PurePosixPath("/", topic).parent
    return len(namespace.parts) if any(PurePosixPath("/", s).is_relative_to(namespace) for s in sensors) else -1
