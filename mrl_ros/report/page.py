"""One HTML page about a run. It holds its pictures, has no scripts, and loads nothing."""

import base64
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from mrl_ros.frames import Frame
from mrl_ros.geometry import separation, to_planar
from mrl_ros.grid import Grid
from mrl_ros.messages.trajectory import Stamped
from mrl_ros.report import charts
from mrl_ros.report.picture import COLOURS, JUMP, moment_picture, track_picture
from mrl_ros.report.score import score
from mrl_ros.report.table import Row
from mrl_ros.results import Status

MOMENTS = 8


def write_page(
    path: Path, title: str, grid: Grid, rows: Sequence[Row], frames: Iterable[Frame], reference: Sequence[Stamped] = ()
) -> None:
    """`frames` is read once, for those that belong to the few rows which get a picture."""
    timeline = charts.Timeline(rows)
    chosen = choose_moments(rows)
    seen: dict[int, dict[str, Frame]] = {rows[index].stamp_ns: {} for index in chosen}
    for frame in frames:
        if frame.stamp_ns in seen:
            seen[frame.stamp_ns].setdefault(frame.frame_id, frame)
    moments = [
        {
            "row": rows[index],
            "pose": _pose_text(rows[index]),
            "time": charts.duration_text(timeline.seconds[index]),
            "left": left,
            "picture": _data_url(moment_picture(grid, rows[index], list(seen[rows[index].stamp_ns].values()))),
        }
        for index, left in zip(chosen, timeline.marks(chosen), strict=True)
    ]
    templates = Environment(loader=PackageLoader("mrl_ros", "report"), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(
        title=title,
        colours=COLOURS,
        figures=_figures(rows, timeline, reference),
        track=_data_url(track_picture(grid, rows, reference)),
        timeline=timeline,
        view_box=f"0 0 {charts.WIDTH} {charts.HEIGHT}",
        moments=moments,
    )
    path.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid text


def choose_moments(rows: Sequence[Row]) -> list[int]:
    """The first row, the last, and those where something happened. Quiet stretches supply the rest."""
    events = [index for index in range(1, len(rows)) if _is_event(rows[index - 1], rows[index])]
    picks = np.linspace(0, len(events) - 1, min(len(events), MOMENTS - 2)).round().astype(int)
    chosen = sorted({0, len(rows) - 1, *(events[pick] for pick in picks)})
    while len(chosen) < min(MOMENTS, len(rows)):
        widest = int(np.diff(chosen).argmax())
        chosen.insert(widest + 1, (chosen[widest] + chosen[widest + 1]) // 2)
    return chosen


def _is_event(before: Row, row: Row) -> bool:
    if row.status is not Status.LOCALIZED or before.T_map_base is None or row.T_map_base is None:
        return row.status is not before.status
    return row.status is not before.status or separation(before.T_map_base, row.T_map_base)[0] > JUMP


def _figures(rows: Sequence[Row], timeline: charts.Timeline, reference: Sequence[Stamped]) -> list[tuple[str, str]]:
    counts = Counter(row.status for row in rows)
    first_fix = next((index for index, row in enumerate(rows) if row.status is Status.LOCALIZED), None)
    figures = [(status.value, f"{counts[status] / len(rows):.1%}") for status in COLOURS]
    figures += [
        (f"frames in {charts.duration_text(timeline.duration)}", f"{len(rows):,}"),
        ("to the first fix", "never" if first_fix is None else charts.duration_text(timeline.seconds[first_fix])),
        ("median per frame", f"{np.median([row.ms for row in rows]):.2f} ms"),
    ]
    if reference and len(errors := score(rows, reference).errors):
        figures.append(("median error", f"{100 * np.median(errors[:, 0]):.1f} cm"))
    return figures


def _pose_text(row: Row) -> str:
    if row.T_map_base is None:
        return "no guess"
    x, y, yaw = to_planar(row.T_map_base)
    return f"x {x:.2f} m, y {y:.2f} m, {math.degrees(yaw):.0f}°"


def _data_url(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
