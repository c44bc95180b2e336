"""Pictures of single moments of a run: scans laid on the map, and what cameras matched."""

import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mrl_ros.frames import Frame
from mrl_ros.geometry import Array, Transform
from mrl_ros.grid import Grid
from mrl_ros.maps.prepared import Map
from mrl_ros.messages.sensors import frame_points
from mrl_ros.report.canvas import Canvas, placed, to_cells
from mrl_ros.report.match_picture import match_picture
from mrl_ros.report.picture import COLOURS
from mrl_ros.report.table import Row
from mrl_ros.report.top_view import top_view

PIXELS = 480
MATCH_PIXELS = 1100
BAND = (0.3, 2.3)  # metres above the ground. Of clouds only this is drawn, which leaves out floors and other storeys.
NEARBY = 15.0  # metres within which the ground is looked for


def match_pictures(site: Map, row: Row, frames: Sequence[Frame]) -> list[bytes]:
    """As JPEG, for the frames that have no points to lay on the map."""
    files = []
    for frame in frames:
        if len(frame_points(frame)) == 0 and (pixels := match_picture(site, frame, row.T_map_base)) is not None:
            image = Image.fromarray(pixels)
            image.thumbnail((MATCH_PIXELS, MATCH_PIXELS))
            image.save(file := io.BytesIO(), "JPEG", quality=82)
            files.append(file.getvalue())
    return files


def moment_picture(site: Map, row: Row, frames: Sequence[Frame]) -> bytes:
    """As PNG: the frames laid on the map at the row's best guess, or on their own if it has none."""
    T_map_base = np.eye(4) if row.T_map_base is None else row.T_map_base
    seen, heights = _seen(frames)
    points, robot = placed(seen, T_map_base), T_map_base[None, :2, 3]
    mapped = np.empty((0, 3)) if row.T_map_base is None else site.points()
    if heights and len(mapped):
        mapped = mapped[_within(mapped @ T_map_base[:3, 2] - T_map_base[:3, 3] @ T_map_base[:3, 2], heights)]
    elif row.T_map_base is not None and site.grid:
        grid = site.grid
        return _drawn(Canvas(grid, _window(grid, points, robot), PIXELS), points, T_map_base, row)
    return _drawn(top_view(mapped, _square(points, robot), PIXELS), points, T_map_base, row)


def _seen(frames: Sequence[Frame]) -> tuple[Array, tuple[float, float] | None]:
    """The points to draw, in the base frame, and the heights that they were cut to unless all frames are flat."""
    parts, heights = [np.empty((0, 3))], None
    for frame in frames:
        points = frame_points(frame)
        if len(points) and np.ptp(points @ frame.T_base_sensor[:3, 2]) > 0.01:
            distances = np.hypot(*points[:, :2].T)
            ground = float(np.percentile(points[distances <= distances.min() + NEARBY, 2], 3))
            heights = ground + BAND[0], ground + BAND[1]
            points = points[_within(points[:, 2], heights)]
        parts.append(points)
    return np.vstack(parts), heights


def _within(values: Array, limits: tuple[float, float]) -> Array:
    return (limits[0] < values) & (values < limits[1])


def _square(points: Array, robot: Array) -> Array:
    low, high = np.percentile(np.vstack((points, robot)), (3, 97), axis=0)  # not the stray far points
    low, high = np.minimum(low, robot[0]), np.maximum(high, robot[0])
    half = np.clip(0.58 * (high - low).max(), 3, 60)
    return np.array([(low + high) / 2 - half, (low + high) / 2 + half])


def _window(grid: Grid, points: Array, robot: Array) -> Array:
    low, high = _square(*(to_cells(grid, each) * grid.resolution for each in (points, robot))) / grid.resolution
    return np.array([low.round(), low.round() + np.ceil(high - low).max()])


def _drawn(canvas: Canvas, points: Array, T_map_base: Transform, row: Row) -> bytes:
    canvas.dots(points, COLOURS[row.status], 2.2 if len(points) < 2000 else 1.2)
    canvas.arrow(T_map_base, COLOURS[row.status], 13)
    return canvas.png()
