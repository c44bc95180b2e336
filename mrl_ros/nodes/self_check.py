"""What `mrl doctor` would find, found by the running node: faults that let frames through and spoil the result."""

import time
from collections import deque
from collections.abc import Callable, Container

from mrl_ros.messages.basics import INFO_TYPE, TF_TYPE, Message, frame_name, is_static, stamp_ns
from mrl_ros.messages.checkup import Checkup
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.sensors import SENSOR_TYPES
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.settings import MclSettings

SECONDS = 3.0


def rival_publisher(settings: MclSettings, *, blocking: bool = True) -> Finding:
    return Finding(
        "rival",
        f"Another node publishes '{settings.global_frame_id}' -> '{settings.odom_frame_id}'.",
        "Stop it while mrl_ros runs (it may be AMCL, a SLAM node or a static transform), or unset tf_broadcast.",
        blocking,
    )


class SelfCheck:
    """Examines the first seconds of sensor data, and keeps an eye on who else publishes the fix."""

    def __init__(self, wiring: Wiring, own_stamps: Container[int], tell: Callable[[Finding], None]) -> None:
        self._wiring, self._own_stamps, self._tell = wiring, own_stamps, tell
        self._static: deque[Message] = deque(maxlen=100)
        self._infos: dict[str, Message] = {}  # some drivers send theirs only once
        self._checkup: Checkup | None = None
        self._ends_at: float | None = None

    def observe(self, topic: str, type_name: str, message: Message, settings: MclSettings) -> None:
        if type_name == TF_TYPE:
            self._look_for_rival(message, settings)
        if self._ends_at is None and is_static(topic):
            self._static.append(message)
        elif self._ends_at is None and type_name == INFO_TYPE:
            self._infos[topic] = message
        elif self._ends_at is None and type_name in SENSOR_TYPES:
            self._checkup, self._ends_at = Checkup(settings), time.monotonic() + SECONDS
            while self._static:
                self._checkup.observe("/tf_static", TF_TYPE, 0, self._static.popleft())
            for info_topic, info in self._infos.items():
                self._checkup.observe(info_topic, INFO_TYPE, 0, info)
        if self._checkup and self._ends_at:
            self._checkup.observe(topic, type_name, stamp_ns(self._wiring.now()), message)
            if time.monotonic() > self._ends_at:
                for finding in self._checkup.findings():
                    self._tell(finding)
                self._checkup = None

    def _look_for_rival(self, message: Message, settings: MclSettings) -> None:
        for link in message.transforms if settings.tf_broadcast else []:
            frames = frame_name(link.header.frame_id), frame_name(link.child_frame_id)
            is_fix = frames == (settings.global_frame_id, settings.odom_frame_id)
            if is_fix and stamp_ns(link.header.stamp) not in self._own_stamps:
                self._tell(rival_publisher(settings))
