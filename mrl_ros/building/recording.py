"""Bags as a survey."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from mrl_ros.building.poses import Poses
from mrl_ros.errors import InputError
from mrl_ros.frames import Frame
from mrl_ros.geometry import Transform
from mrl_ros.messages.intake import Reading
from mrl_ros.messages.motion import sweep_of
from mrl_ros.messages.playback import Playback
from mrl_ros.messages.trajectory import stamp_text
from mrl_ros.stored import AnyFrame


class Recording:
    """The usable frames of a bag, which can be read again."""

    def __init__(self, whole: Playback) -> None:
        self.name, self.whole = str(whole.bag.path), whole
        self.findings = {finding.key: finding for finding in whole.intake.findings}

    def __len__(self) -> int:
        return len(self.whole)

    def __iter__(self) -> Iterator[Reading]:
        return self.readings(self.whole.sensors)

    def readings(self, sensors: Collection[str]) -> Iterator[Reading]:
        playback, used = self.whole.only(*sensors), False
        for outcome in playback:
            if isinstance(outcome, Reading):
                used = True
                yield outcome
        self.findings |= {finding.key: finding for finding in playback.intake.findings}
        if not used:
            raise InputError(f"No frame of {self.name} can be used. {playback.intake.problem or 'Reindex it.'}")


@dataclass(frozen=True)
class BagSurvey:
    drives: Sequence[tuple[Recording, Poses]]

    @property
    def sensors(self) -> set[str]:
        return {sensor for recording, _ in self.drives for sensor in recording.whole.sensors}

    def count(self, kind: type[Frame]) -> int:
        return sum(recording.whole.counts[kind.sensor] for recording, _ in self.drives)

    def frames(self, *kinds: type[AnyFrame]) -> Iterator[tuple[AnyFrame, Transform]]:
        for recording, poses in self.drives:
            if sensors := [kind.sensor for kind in kinds if kind.sensor in recording.whole.sensors]:
                yield from _posed(recording, sensors, poses, kinds)


def _posed(
    recording: Recording, sensors: Sequence[str], poses: Poses, kinds: tuple[type[AnyFrame], ...]
) -> Iterator[tuple[AnyFrame, Transform]]:
    first_ns, found = None, False
    for frame, T_odom_base in recording.readings(sensors):
        first_ns = first_ns or frame.stamp_ns
        if isinstance(frame, kinds) and (T_map_base := poses.at(frame.stamp_ns)) is not None:
            found = True
            yield _moving(frame, poses) if T_odom_base is None or frame.twist is None else frame, T_map_base
    if not found:
        span = " to ".join(stamp_text(poses.stamps[end]) for end in (0, -1))
        raise InputError(
            f"No {' or '.join(sensors)} frame of {recording.name} has a pose: the frames begin at "
            f"{stamp_text(first_ns or 0)} s, and the poses run from {span} s. Give poses in seconds of the same "
            "clock, at the frames' stamps or at least twice a second."
        )


def _moving(frame: AnyFrame, poses: Poses) -> AnyFrame:
    """Without odometry, the velocity comes from the poses. A gyro's turn rate is kept."""
    if (twist := poses.twist(frame.stamp_ns, *sweep_of(frame))) is None:
        return frame
    if frame.twist is not None:
        twist[3:] = frame.twist[3:]
    return replace(frame, twist=twist)
