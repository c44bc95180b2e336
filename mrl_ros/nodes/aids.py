"""Listens to what adds to a frame: calibrations, the IMU and GNSS."""

from collections.abc import Callable, Mapping
from functools import partial

from rclpy.subscription import Subscription

from mrl_ros.messages.basics import GNSS_TYPE, IMU_TYPE, INFO_TYPE, Message
from mrl_ros.nodes.discovery import Graph, message_class
from mrl_ros.nodes.wiring import Gate, Wiring, drain

DEPTHS = {INFO_TYPE: 10, IMU_TYPE: 500, GNSS_TYPE: 20}  # enough for all that arrives between two batches


class Aids:
    """Their messages are read in batches, as tf is."""

    def __init__(self, wiring: Wiring, gate: Gate, deliver: Callable[[str, str, Message], None]) -> None:
        self._node, self._gate, self._deliver = wiring.node, gate, deliver
        self._subscriptions: dict[str, tuple[Wiring, Subscription]] = {}
        wiring.callback(self._close)

    def listen(self, types_by_topic: Mapping[str, str], graph: Graph) -> None:
        """To these, and no others."""
        wanted = {topic: graph.offered(topic, DEPTHS[kind], latched=True) for topic, kind in types_by_topic.items()}
        for topic, (wiring, subscription) in list(self._subscriptions.items()):
            if topic not in wanted or wanted[topic] != subscription.qos_profile:
                del self._subscriptions[topic]
                wiring.close()
        for topic in wanted.keys() - self._subscriptions.keys():
            wiring, kind = Wiring(self._node), types_by_topic[topic]
            take = partial(self._deliver, topic, kind)
            subscription = wiring.subscribe(message_class(kind), topic, take, wanted[topic], callback_group=self._gate)
            self._subscriptions[topic] = wiring, subscription
            wiring.log.info(f"Listening to {topic}.")

    def catch_up(self) -> None:
        for _, subscription in self._subscriptions.values():
            drain(subscription)

    def _close(self) -> None:
        for wiring, _ in self._subscriptions.values():
            wiring.close()
