"""Tells people how localization is going, in the log and on /diagnostics."""

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from std_msgs.msg import Header

from mrl_ros.geometry import to_planar
from mrl_ros.nodes.inputs import Inputs
from mrl_ros.nodes.pacing import Every
from mrl_ros.nodes.qos import RELIABLE
from mrl_ros.nodes.sensor_topics import PATIENCE
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.results import Belief, Status

LEVELS = {
    Status.LOCALIZED: DiagnosticStatus.OK,
    Status.AMBIGUOUS: DiagnosticStatus.WARN,
    Status.LOST: DiagnosticStatus.ERROR,
}
ADVICE_AFTER = 10.0  # seconds; Nav2's costmaps give up after 60


class Health:
    def __init__(self, wiring: Wiring, inputs: Inputs) -> None:
        self._wiring, self._inputs = wiring, inputs
        self._publisher = wiring.publisher(DiagnosticArray, "/diagnostics", RELIABLE)
        self._publishing = Every(1.0)
        self._was_localized = self._had_frames = False
        self._silent: set[str] = set()
        self._advice_at: float | None = time.monotonic() + ADVICE_AFTER

    def report(self, belief: Belief, *, has_frames: bool) -> None:
        self._log(belief, has_frames)
        self._log_silent_sensors(has_frames)
        if self._publishing.due() and self._publisher.get_subscription_count():
            entries = [self._localization(belief), *self._sensors()]
            self._publisher.publish(DiagnosticArray(header=Header(stamp=self._wiring.now()), status=entries))

    def _log(self, belief: Belief, has_frames: bool) -> None:
        log, localized = self._wiring.log, belief.status is Status.LOCALIZED
        if localized and not self._was_localized:
            x, y, yaw = to_planar(belief.hypotheses[0].T_map_base)
            log.info(f"Localized at x {x:.2f}, y {y:.2f}, yaw {yaw:.2f}.")
        elif self._was_localized and not localized:
            log.warning(f"No longer localized: {belief.reason.rstrip('.')}.")
            self._advice_at = time.monotonic() + ADVICE_AFTER
        elif not localized and self._advice_at and time.monotonic() > self._advice_at:
            advice = " Drive a little, or give a pose on initialpose (2D Pose Estimate in RViz)." if has_frames else ""
            log.warning(f"Still not localized: {belief.reason.rstrip('.')}.{advice}")
            self._advice_at = None
        if has_frames and not self._had_frames:  # the advice is different now
            self._advice_at = time.monotonic() + ADVICE_AFTER
        self._was_localized, self._had_frames = localized, has_frames

    def _log_silent_sensors(self, has_frames: bool) -> None:
        """The status tells only of the silence of all."""
        for topic, source in self._inputs.sensors.sources.items():
            if time.monotonic() < source.heard_at + PATIENCE:
                self._silent.discard(topic)
            elif has_frames and source.received and topic not in self._silent:
                self._silent.add(topic)
                self._wiring.log.warning(f"{topic} has fallen silent. Localization goes on with the other sensors.")

    def _localization(self, belief: Belief) -> DiagnosticStatus:
        return self._entry(
            "localization",
            DiagnosticStatus.WARN if belief.coasting and belief.ok else LEVELS[belief.status],
            f"{belief.status.value}: {belief.reason}",
            confidence=f"{belief.confidence:.3f}",
            hypotheses=len(belief.hypotheses),
            map=belief.map_id,
            findings=" ".join(map(str, self._inputs.findings.values())),
        )

    def _sensors(self) -> list[DiagnosticStatus]:
        entries = []
        for topic, source in self._inputs.sensors.sources.items():
            silent = time.monotonic() > source.heard_at + PATIENCE
            level, text = (DiagnosticStatus.WARN, "silent") if silent else (DiagnosticStatus.OK, "receiving")
            counts = {"received": source.received, "dropped": source.dropped, "lost": source.lost}
            entries.append(self._entry(topic, level, text, **counts))
        return entries

    def _entry(self, name: str, level: bytes, text: str, **values: object) -> DiagnosticStatus:
        node = self._wiring.node
        return DiagnosticStatus(
            level=level,
            name=f"{node.get_name()}: {name}",
            message=text,
            hardware_id=node.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
