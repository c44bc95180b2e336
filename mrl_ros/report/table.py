"""The table of results, one row for each sensor frame, as CSV or as a TUM trajectory."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from mrl_ros.errors import InputError
from mrl_ros.files import read_lines
from mrl_ros.geometry import Transform
from mrl_ros.messages.trajectory import parse_number, parse_pose, parse_stamp, pose_text, stamp_text, write_trajectory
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


def read_csv(path: Path) -> list[Row]:
    """Also as a spreadsheet saves it: columns in any order, semicolons or tabs, decimal commas, empty rows."""
    lines = read_lines(path)
    start, delimiter, names = _find_header(path, lines)
    rows = []
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        for fields in reader:
            cells = [field.strip().replace(",", ".") for field in fields]
            if any(cells[len(names) :]):
                raise ValueError(f"it has {len(cells)} values for {len(names)} columns")
            if any(cells):
                rows.append(_parse_row(defaultdict(str, zip(names, cells, strict=False))))
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}. Correct or remove that line.") from error
    if not rows:
        raise InputError(f"{path} has no rows. Give a table from `mrl locate` or `mrl replay`.")
    return rows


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


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the line that names the columns, its delimiter and the names."""
    for number, line in enumerate(lines[:20], 1):
        for delimiter in ",;\t":
            names = [name.strip(' "').lower() for name in line.split(delimiter)]
            if all(names.count(column) == 1 for column in COLUMNS):
                return number, delimiter, names
    raise InputError(f"{path} lacks the header `{','.join(COLUMNS)}`. Give a table from `mrl locate` or `mrl replay`.")


def _parse_row(cells: Mapping[str, str]) -> Row:
    for column in COLUMNS:
        if not cells[column] and column not in POSE_COLUMNS:
            raise ValueError(f"`{column}` is empty")
    status, pose = Status(cells["status"].lower()), [cells[column] for column in POSE_COLUMNS]
    confidence = parse_number(cells["confidence"])
    if not 0 <= confidence <= 1:
        raise ValueError(f"the confidence {confidence:g} is not between 0 and 1")
    T_map_base = parse_pose(pose) if any(pose) or status is Status.LOCALIZED else None
    return Row(parse_stamp(cells["stamp"]), status, T_map_base, confidence, parse_number(cells["ms"]))
