"""One HTML page about a run."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mrl_ros.frames import Frame
from mrl_ros.geometry import separation, to_planar
from mrl_ros.maps.prepared import Map
from mrl_ros.messages.trajectory import Stamped
from mrl_ros.report import charts
from mrl_ros.report.moments import match_pictures, moment_picture
from mrl_ros.report.picture import COLOURS, jump_length, track_picture
from mrl_ros.report.score import score
from mrl_ros.report.table import Row
from mrl_ros.report.templates import write_html
from mrl_ros.results import Status

MOMENTS = 8


def write_page(
    path: Path, title: str, site: Map, rows: Sequence[Row], frames: Iterable[Frame], reference: Sequence[Stamped] = ()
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
            **_pictures(site, rows[index], list(seen[rows[index].stamp_ns].values())),
        }
        for index, left in zip(chosen, timeline.marks(chosen), strict=True)
    ]
    write_html(
        path,
        "page.html",
        title=title,
        colours={status.value: colour for status, colour in COLOURS.items()},
        figures=_figures(rows, timeline, reference),
        track=track_picture(site, rows, reference),
        timeline=timeline,
        view_box=f"0 0 {charts.WIDTH} {charts.HEIGHT}",
        moments=moments,
    )


def _pictures(site: Map, row: Row, frames: Sequence[Frame]) -> dict[str, object]:
    matches = match_pictures(site, row, frames)
    all_shown = matches and len(matches) == len(frames)
    return {"matches": matches, "scan": None if all_shown else moment_picture(site, row, frames)}


def choose_moments(rows: Sequence[Row]) -> list[int]:
    """The first row, the last, and those where something happened. Quiet stretches supply the rest."""
    fixes = [row.T_map_base for row in rows if row.status is Status.LOCALIZED]
    jump = jump_length([T_map_base for T_map_base in fixes if T_map_base is not None])
    events = [index for index in range(1, len(rows)) if _is_event(rows[index - 1], rows[index], jump)]
    picks = np.linspace(0, len(events) - 1, min(len(events), MOMENTS - 2)).round().astype(int)
    chosen = sorted({0, len(rows) - 1, *(events[pick] for pick in picks)})
    while len(chosen) < min(MOMENTS, len(rows)):
        widest = int(np.diff(chosen).argmax())
        chosen.insert(widest + 1, (chosen[widest] + chosen[widest + 1]) // 2)
    return chosen


def _is_event(before: Row, row: Row, jump: float) -> bool:
    if row.status is not Status.LOCALIZED or before.T_map_base is None or row.T_map_base is None:
        return row.status is not before.status
    return row.status is not before.status or separation(before.T_map_base, row.T_map_base)[0] > jump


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
    height = f"z {z:.2f} m, " if abs(z := row.T_map_base[2, 3]) >= 0.005 else ""
    return f"x {x:.2f} m, y {y:.2f} m, {height}{round(math.degrees(yaw))}°"
