"""Stamped poses as text, and TUM trajectory files."""

from collections.abc import Iterable
from pathlib import Path

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, to_row


def write_trajectory(path: Path, poses: Iterable[tuple[int, Transform]]) -> None:
    with path.open("w") as file:
        for stamp_ns, T_map_base in poses:
            print(stamp_text(stamp_ns), *pose_text(T_map_base), file=file)


def stamp_text(stamp_ns: int) -> str:
    """Seconds, exact to the nanosecond, which a float is not."""
    seconds, nanoseconds = divmod(abs(stamp_ns), SECOND)
    return f"{'-' * (stamp_ns < 0)}{seconds}.{nanoseconds:09d}"


def pose_text(T: Transform) -> list[str]:
    return [f"{value:.6f}" for value in to_row(T)]
