"""Finds the robot's sensor topics and listens to them."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePosixPath
from pkgutil import resolve_name

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription

from mrl_ros.messages.basics import Message, frame_name
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.sensors import DECODERS, SCAN_TYPE
from mrl_ros.nodes.qos import RELIABLE, SENSOR
from mrl_ros.nodes.wiring import Wiring, queued
from mrl_ros.settings import MclSettings

ROBOT_TOPICS = ("tf", "mrl/status")  # a namespace with one of these belongs to a robot of its own
PATIENCE = 5.0  # seconds of silence before it is reported; discovery alone can take four


def own_sensors(types_by_topic: Mapping[str, Sequence[str]], namespace: str) -> dict[str, str]:
    """The type of each sensor topic in the namespace, leaving out robots that are nested in it."""

    def is_own(topic: str) -> bool:
        for folder in PurePosixPath(topic).parents:
            if str(folder) == namespace:
                return True
            if any(str(folder / name) in types_by_topic for name in ROBOT_TOPICS):
                break
        return False

    return {
        topic: kind for topic, kinds in types_by_topic.items() for kind in kinds if kind in DECODERS and is_own(topic)
    }


@dataclass
class Source:
    topic: str
    type_name: str
    subscription: Subscription = None
    received: int = 0
    dropped: int = 0  # here, as a newer one was waiting
    lost: int = 0  # on the way
    heard_at: float = -math.inf


class SensorTopics:
    def __init__(
        self,
        wiring: Wiring,
        settings: MclSettings,
        deliver: Callable[[Source, Iterable[Message]], None],
        note: Callable[[Finding], None],
    ) -> None:
        self._wiring, self._deliver, self._note = wiring, deliver, note
        self._named = settings.named_topics
        self._reliable = {wiring.resolve(topic) for topic in settings.reliable_topics}
        self._started = time.monotonic()
        self.sources: dict[str, Source] = {}
        self.discover()

    def discover(self) -> None:
        node = self._wiring.node
        graph = dict(node.get_topic_names_and_types())
        if not self._named:
            for topic, type_name in own_sensors(graph, node.get_namespace()).items():
                self._listen(topic, type_name)
        for name in self._named:
            types = graph.get(self._wiring.resolve(name), [])
            self._listen(name, next((each for each in types if each in DECODERS), SCAN_TYPE))
        if time.monotonic() > self._started + PATIENCE:
            self._explain_silence(topic for topic, types in graph.items() if DECODERS.keys() & types)

    def _listen(self, name: str, type_name: str) -> None:
        topic = self._wiring.resolve(name)
        if topic in self.sources:
            return
        source = self.sources[topic] = Source(topic, type_name)
        source.subscription = self._wiring.subscribe(
            resolve_name(type_name.replace("/", ".")),
            name,
            partial(self._on_message, source),
            RELIABLE if topic in self._reliable else SENSOR,
            event_callbacks=SubscriptionEventCallbacks(
                message_lost=partial(self._on_loss, source), use_default_callbacks=False
            ),
        )
        self._wiring.log.info(f"Listening to {topic}.")

    def _on_message(self, source: Source, message: Message) -> None:
        backlog = [message, *queued(source.subscription)]
        newest = {frame_name(each.header.frame_id): each for each in backlog}
        source.received += len(backlog)
        source.dropped += len(backlog) - len(newest)
        source.heard_at = time.monotonic()
        self._deliver(source, newest.values())

    def _on_loss(self, source: Source, event: Message) -> None:
        source.lost = event.total_count
        if source.lost > max(10, source.received / 10):
            cause = f"More than a tenth of the messages on {source.topic} are lost on the way."
            fix = "Add the topic to reliable_topics, or check the network."
            self._note(Finding(f"loss:{source.topic}", cause, fix, blocking=False))

    def _explain_silence(self, sensors_anywhere: Iterable[str]) -> None:
        node = self._wiring.node
        unheard = [topic for topic, source in self.sources.items() if not source.received]
        if self.sources and not unheard:
            return
        others = ", ".join(topic for topic in sensors_anywhere if topic not in self.sources)
        fix = f"Start the sensor's driver, or set scan_topic (published: {others})." if others else "Start its driver."
        if not self.sources:
            self._note(Finding("silent:", f"No sensor is published in the namespace {node.get_namespace()}.", fix))
        for topic in unheard:
            offered = {each.qos_profile.reliability for each in node.get_publishers_info_by_topic(topic)}
            if topic in self._reliable and offered == {ReliabilityPolicy.BEST_EFFORT}:
                cause = f"{topic} is published best effort, which a reliable subscriber cannot receive."
                self._note(Finding(f"qos:{topic}", cause, "Take it out of reliable_topics."))
            elif self._named or len(unheard) == len(self.sources):
                self._note(Finding(f"silent:{topic}", f"No sensor message has arrived on {topic}.", fix))
