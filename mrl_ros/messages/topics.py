"""Which of a robot's topics are the sensors to use. Bags and live nodes choose alike."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from mrl_ros.frames import CameraFrame, DepthFrame, LabelFrame, LaserFrame, LidarFrame
from mrl_ros.messages import names
from mrl_ros.messages.basics import CLOUD_TYPE, Message, frame_name
from mrl_ros.messages.point_clouds import is_flat
from mrl_ros.messages.sensors import sensor_of
from mrl_ros.settings import Settings

PICTURES = (CameraFrame.sensor, DepthFrame.sensor, LabelFrame.sensor)


@dataclass(frozen=True)
class Topic:
    name: str
    type_name: str
    sensor: str
    calibrated: bool = True  # false for images that no CameraInfo is known to belong to
    count: int = 0  # of messages, if known
    frame_id: str = ""  # this and the rest are known once a message has been seen
    in_world: bool = False  # its frame is the map's or the odometry's
    flat: bool = False

    def seen(self, message: Message, settings: Settings) -> "Topic":
        frame_id = frame_name(message.header.frame_id)
        return replace(
            self,
            sensor=sensor_of(self.name, self.type_name, message),
            frame_id=frame_id,
            in_world=frame_id in (settings.global_frame_id, settings.odom_frame_id),
            flat=self.type_name == CLOUD_TYPE and is_flat(message),
        )


def choose(topics: Iterable[Topic], sensors: Collection[str], namespace: str = "/") -> list[Topic]:
    """The topics of these sensors, without what other nodes have made of them, and with one form of each image."""
    found = [topic for topic in topics if topic.sensor in sensors and not passed_over(topic, namespace)]
    best_by_camera: dict[tuple[str, str], Topic] = {}
    for topic in sorted(found, key=_preference):
        best = best_by_camera.setdefault(_camera(topic), topic)
        if topic.count > 2 * best.count:  # the better form was recorded at a lower rate
            best_by_camera[_camera(topic)] = topic
    return sorted(best_by_camera.values(), key=lambda topic: topic.name)


def passed_over(topic: Topic, namespace: str = "/") -> str | None:
    """Why a topic is not taken for a sensor unless it is named."""
    own_name = topic.name.removeprefix(namespace.rstrip("/"))
    if topic.sensor == LaserFrame.sensor:
        return None
    if topic.in_world:
        return "is in a frame of the world"
    if topic.flat:
        return "is flat, as a 2D laser's scan"
    if topic.sensor != LabelFrame.sensor and names.is_product(own_name):
        return "seems to be another node's output"
    if topic.sensor not in PICTURES:
        return "seems to come from another sensor than a LiDAR" if names.is_other_cloud(own_name) else None
    return "is compressed with zstd" if names.split_transport(topic.name)[1] == "zstd" else None


def slices(chosen: Collection[Topic]) -> dict[str, str]:
    """Each laser topic that is cut from one of the LiDARs, with that LiDAR's topic.

    Ouster's and Velodyne's drivers publish one ring as a scan. It adds no evidence, and Ouster's looks at the ceiling.
    """
    lidars = {topic.frame_id: topic.name for topic in chosen if topic.sensor == LidarFrame.sensor and topic.frame_id}
    lasers = (topic for topic in chosen if topic.sensor == LaserFrame.sensor)
    return {topic.name: lidars[topic.frame_id] for topic in lasers if topic.frame_id in lidars}


def best_named(topics: Iterable[str], wanted: str) -> str | None:
    """The one at or below the wanted name, if any. Raw data comes late, and a part of an IMU last."""

    def rank(topic: str) -> tuple[bool, bool, bool, bool, int, str]:
        is_partial = "gyro" in topic or "accel" in topic
        return topic != wanted, not topic.startswith(f"{wanted}/"), is_partial, "raw" in topic, len(topic), topic

    return min(topics, key=rank, default=None)


def _camera(topic: Topic) -> tuple[str, str]:
    if topic.sensor not in PICTURES:
        return topic.sensor, topic.name
    base = PurePosixPath(names.split_transport(topic.name)[0])
    return topic.sensor, str(base.parent if base.name in names.STAGES else base)


def _preference(topic: Topic) -> tuple[int, int]:
    base, transport = names.split_transport(topic.name)
    stage = PurePosixPath(base).name
    return names.STAGES.index(stage) if stage in names.STAGES else 0, names.TRANSPORTS.index(transport)
