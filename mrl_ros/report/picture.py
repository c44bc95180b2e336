"""Pictures of a map, as PNG: with a track, with one frame, and with its ambiguous places."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mrl_ros.frames import Frame
from mrl_ros.geometry import Array, Transform
from mrl_ros.grid import UNKNOWN, Grid
from mrl_ros.messages.sensors import frame_points
from mrl_ros.messages.trajectory import Stamped
from mrl_ros.report.canvas import Canvas, mapped_window, placed, to_cells
from mrl_ros.report.table import Row
from mrl_ros.results import Status

# Told apart also by people who confuse red and green.
COLOURS = {Status.LOCALIZED: "#0f9d8a", Status.AMBIGUOUS: "#f2a516", Status.LOST: "#d6336c"}
REFERENCE_COLOUR = "#b4c4f0"
# Per cent of doubt; a place with one perfect twin has 50.
AMBIGUITY_LEVELS = ((0, "distinct", "#cdeee6"), (5, "some look-alikes", "#fbd98a"), (40, "ambiguous", "#ee7aa2"))

PIXELS = 1400
MOMENT_PIXELS = 480
SURROUNDINGS = 30.0  # metres of a large map that are shown around the track
JUMP = 1.5  # metres between two poses that no line should join


def write_picture(path: Path, grid: Grid, rows: Sequence[Row], reference: Sequence[Stamped] = ()) -> None:
    path.write_bytes(track_picture(grid, rows, reference))


def track_picture(grid: Grid, rows: Sequence[Row], reference: Sequence[Stamped] = ()) -> bytes:
    """Localized stretches are lines that start with an arrow. Other rows are dots at their best guess."""
    poses: dict[Status, list[Transform]] = {status: [] for status in COLOURS}
    for row in rows:
        if row.T_map_base is not None:
            poses[row.status].append(row.T_map_base)
    track, truth = _positions(poses[Status.LOCALIZED]), _positions([T for _, T in reference])
    canvas = Canvas(grid, _window_around(grid, np.vstack((track, truth))), PIXELS)

    for stretch in _stretches(truth):
        canvas.line(truth[stretch], REFERENCE_COLOUR, 9)
    stretches = _stretches(track)
    for stretch in stretches:
        canvas.line(track[stretch], COLOURS[Status.LOCALIZED], 3.5)
        canvas.dots(track[stretch[[0, -1]]], COLOURS[Status.LOCALIZED], 3.5)
    for status in (Status.LOST, Status.AMBIGUOUS):
        canvas.dots(_positions(poses[status]), COLOURS[status], 3.5)
    for stretch in stretches:
        if len(stretch) >= 10:
            canvas.arrow(poses[Status.LOCALIZED][stretch[0]], COLOURS[Status.LOCALIZED], 12)
    legend = [(status.value, colour) for status, colour in COLOURS.items()]
    return canvas.png([*legend, ("reference", REFERENCE_COLOUR)] if reference else legend)


def moment_picture(grid: Grid, row: Row, frames: Sequence[Frame]) -> bytes:
    """The frames laid on the map at the row's best guess, or on their own if it has none."""
    T_map_base = row.T_map_base
    if T_map_base is None:
        grid, T_map_base = Grid(np.full((1, 1), UNKNOWN, np.int8), grid.resolution, (0.0, 0.0, 0.0)), np.eye(4)
    points = placed(np.vstack([np.empty((0, 3)), *map(frame_points, frames)]), T_map_base)
    robot = to_cells(grid, T_map_base[None, :2, 3])
    low, high = np.percentile(np.vstack((to_cells(grid, points), robot)), (3, 97), axis=0)  # not the stray far points
    low, high = np.minimum(low, robot[0]), np.maximum(high, robot[0])
    half = round(np.clip(0.58 * (high - low).max(), 3 / grid.resolution, 60 / grid.resolution)) + 1
    canvas = Canvas(grid, np.round((low + high) / 2) + np.array([[-half], [half]]), MOMENT_PIXELS)
    canvas.dots(points, COLOURS[row.status], 2.2)
    canvas.arrow(T_map_base, COLOURS[row.status], 13)
    return canvas.png()


def ambiguity_picture(grid: Grid, levels: Array) -> bytes:
    """`levels` is from `on_floor`."""
    canvas = Canvas(grid, mapped_window(grid), PIXELS)
    for level, _, colour in AMBIGUITY_LEVELS:
        canvas.fill(levels >= level, colour)
    canvas.walls()
    return canvas.png([(label, colour) for _, label, colour in AMBIGUITY_LEVELS])


def on_floor(grid: Grid, coarse: Grid) -> Array:
    """The values of a coarser grid with the same origin, for each free cell of the map. The other cells are unknown."""
    scale = grid.resolution / coarse.resolution
    rows, columns = (((np.arange(count) + 0.5) * scale).astype(int) for count in grid.cells.shape)
    return np.where(grid.free(), coarse.cells[np.ix_(rows, columns)], np.int8(UNKNOWN))


def _positions(poses: Sequence[Transform]) -> Array:
    return np.array([T[:2, 3] for T in poses]).reshape(-1, 2)


def _stretches(points: Array) -> list[Array]:
    """The indices of each run of points without a jump."""
    jumps = np.flatnonzero(np.hypot(*np.diff(points, axis=0).T) > JUMP)
    return np.split(np.arange(len(points)), jumps + 1) if len(points) else []


def _window_around(grid: Grid, points: Array) -> Array:
    window = mapped_window(grid)
    if len(points) == 0:
        return window
    cells, margin = to_cells(grid, points), SURROUNDINGS / grid.resolution
    near = np.clip([cells.min(axis=0) - margin, cells.max(axis=0) + margin], window[0], window[1])
    return near if (near[1] - near[0] >= 1).all() else window
