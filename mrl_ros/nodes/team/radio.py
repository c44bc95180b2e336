"""The team's packets on topics: one that all hear, and an inbox for each robot."""

from array import array
from collections.abc import Callable, Collection, Iterable

from mrl_ros_msgs.msg import TeamPacket
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile, ReliabilityPolicy

from mrl_ros.nodes.wiring import Wiring, queued
from mrl_ros.team.outbox import Addressee

# The protocol repairs losses itself. DDS would do so in order, at its own pace, and outside the budget.
PACKETS = QoSProfile(depth=200, reliability=ReliabilityPolicy.BEST_EFFORT)


class Radio:
    def __init__(self, wiring: Wiring, topic: str, track: int, receive: Callable[[bytes], None]) -> None:
        self._wiring, self._topic, self._receive = wiring, topic.rstrip("/"), receive
        self._all = wiring.publisher(TeamPacket, self._name(None), PACKETS)
        self._inboxes: dict[int, tuple[Wiring, Publisher]] = {}
        self._heard = [wiring.subscribe(TeamPacket, self._name(to), self._on_packet, PACKETS) for to in (None, track)]

    def send(self, packets: Iterable[tuple[Addressee, bytes]], teammates: Collection[int]) -> None:
        for track in self._inboxes.keys() - teammates:
            self._inboxes.pop(track)[0].close()
        for track in set(teammates) - self._inboxes.keys():
            wiring = Wiring(self._wiring.node)
            self._inboxes[track] = wiring, wiring.publisher(TeamPacket, self._name(track), PACKETS)
        for to, packet in packets:
            if to is None or to in self._inboxes:
                (self._all if to is None else self._inboxes[to][1]).publish(TeamPacket(data=array("B", packet)))

    def _on_packet(self, message: TeamPacket) -> None:
        for each in (message, *(waiting for subscription in self._heard for waiting in queued(subscription))):
            self._receive(bytes(each.data))

    def _name(self, to: Addressee) -> str:
        return f"{self._topic}/all" if to is None else f"{self._topic}/to_{to:08x}"
