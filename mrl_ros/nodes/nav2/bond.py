"""A server's end of the bond by which Nav2's lifecycle manager knows that it is alive."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from bond.msg import Status
from rclpy.qos import QoSProfile
from rclpy.serialization import deserialize_message

from mrl_ros.nodes.wiring import Gate, Wiring, queued

HEARTBEAT_TIMEOUT = 4.0


class Bond:
    """Beats on a thread of its own, so that no work on the executor can make the manager reset the robot."""

    def __init__(self, wiring: Wiring) -> None:
        # Made long before activation: the first beat is due 2 s after that, and discovery can take longer.
        self._node = wiring.node
        self._publisher = wiring.publisher(Status, "bond", QoSProfile(depth=5))
        # Every server of the robot beats on this one topic, so it is read in batches, and mostly not decoded.
        self._subscription = wiring.subscribe(
            Status, "bond", lambda _: None, QoSProfile(depth=100), raw=True, callback_group=Gate()
        )

    @contextmanager
    def held(self, period: float) -> Iterator[None]:
        ended = threading.Event()
        thread = threading.Thread(target=self._beat, args=(period, ended), name="bond", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()

    def _beat(self, period: float, ended: threading.Event) -> None:
        ours = Status(id=self._node.get_name(), instance_id=str(uuid.uuid4()), active=True)
        ours.heartbeat_timeout, ours.heartbeat_period = HEARTBEAT_TIMEOUT, period
        partners: set[str] = set()  # only they can end this bond: the last one's goodbye may still be on its way
        list(self._heard(ours))
        while ours.active:
            self._send(ours)
            ours.active = not ended.wait(period)
            for theirs in self._heard(ours):
                if theirs.active:
                    partners.add(theirs.instance_id)
                elif theirs.instance_id in partners:
                    ours.active = False
        self._send(ours)

    def _send(self, ours: Status) -> None:
        ours.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(ours)

    def _heard(self, ours: Status) -> Iterator[Status]:
        for raw in queued(self._subscription):
            if ours.id.encode() in raw and ours.instance_id.encode() not in raw:
                status = deserialize_message(raw, Status)
                if status.id == ours.id:
                    yield status
