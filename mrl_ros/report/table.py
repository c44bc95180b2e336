"""The table of results, one row for each sensor frame, as CSV or as a TUM trajectory."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mrl_ros.geometry import Transform
from mrl_ros.messages.trajectory import pose_text, stamp_text, write_trajectory
from mrl_ros.results import Belief, Status

POSE_COLUMNS = ("x", "y", "z", "qx", "qy", "qz", "qw")
COLUMNS = ("stamp", "status", *POSE_COLUMNS, "confidence", "ms")


@dataclass(frozen=True, eq=False)
class Row:
    stamp_ns: int
    status: Status
    T_map_base: Transform | None  # the best guess, whatever the status
    confidence: float
    ms: float

    @classmethod
    def of(cls, belief: Belief, ms: float) -> "Row":
        best = belief.hypotheses[0].T_map_base if belief.hypotheses else None
        return cls(belief.stamp_ns, belief.status, best, belief.confidence, ms)


def write_csv(path: Path, rows: Iterable[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        for row in rows:
            pose = [""] * len(POSE_COLUMNS) if row.T_map_base is None else pose_text(row.T_map_base)
            writer.writerow(
                [stamp_text(row.stamp_ns), row.status.value, *pose, f"{row.confidence:.6f}", f"{row.ms:.3f}"]
            )


def write_tum(path: Path, rows: Iterable[Row]) -> None:
    """Only the localized rows: TUM has no way to mark a pose as a guess."""
    localized = (row for row in rows if row.status is Status.LOCALIZED)
    write_trajectory(path, ((row.stamp_ns, row.T_map_base) for row in localized if row.T_map_base is not None))
