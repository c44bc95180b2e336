"""An occupancy grid from scans whose poses are known."""

import math

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.frames import LaserFrame
from mrl_ros.geometry import Array, Transform, inverse, separation
from mrl_ros.grid import FREE, MAX_CELLS, OCCUPIED, UNKNOWN, Grid
from mrl_ros.jit import leaf
from mrl_ros.laser.scan import MAX_RANGE, MAX_TILT, MIN_RANGE
from mrl_ros.stored import BuildOptions, StoredLayer, Survey, grid_layer, grid_of

RESOLUTION = 0.05
MARGIN = 1.0
MAX_CLIMB = 2.0
NEW_METRES, NEW_RADIANS = 0.05, 0.03  # a parked robot must not outvote the rest of the drive
WALL_SHARE = 0.25  # of the beams that reach a cell; many graze a wall's cell and end further on
LOOKS_TO_OVERRULE = 5  # beams that a cell needs before the new recording counts for more than the old map


def build_layer(survey: Survey, previous: StoredLayer | None, options: BuildOptions) -> StoredLayer:
    old = grid_of(previous) if previous else Grid(np.zeros((0, 0), np.int8), RESOLUTION, (0.0, 0.0, 0.0))
    fans, poses = _fans(survey, inverse(old.T_map_grid), old.resolution, options)
    if not fans:
        raise InputError("No laser scan is level and has a return. Check the laser's mounting in tf.")
    floor = _floor(np.array(poses), previous.facts.get("floor", [])[:1] if previous else [])
    corners = [corner for fan in fans for corner in (fan.min(axis=0), fan.max(axis=0))]
    corners += [np.zeros(2), np.array(old.cells.shape[::-1])] if previous else []
    low = np.floor(np.min(corners, axis=0) - MARGIN / old.resolution).astype(int)
    columns, rows = np.ceil(np.max(corners, axis=0) + MARGIN / old.resolution).astype(int) - low
    if int(rows) * int(columns) > MAX_CELLS:
        size = f"{columns * old.resolution:.0f} x {rows * old.resolution:.0f} m"
        raise InputError(f"The scans cover {size}, which is too much for one grid. Check the poses, or split the site.")

    hits, passes = np.zeros((2, rows, columns), np.uint32)
    for fan in fans:
        count_beams(fan - low, hits, passes)
    looks = hits + passes
    cells = np.where(hits > WALL_SHARE * looks, np.int8(OCCUPIED), np.where(looks > 0, np.int8(FREE), np.int8(UNKNOWN)))
    if previous:
        window = tuple(slice(-start, -start + size) for start, size in zip(low[::-1], old.cells.shape, strict=True))
        kept = (looks[window] < LOOKS_TO_OVERRULE) & (old.free() | (old.cells > FREE))
        cells[window][kept] = old.cells[kept]
    x, y, _, _ = old.T_map_grid @ (*(low * old.resolution), 0.0, 1.0)
    grid = Grid(cells, old.resolution, (round(float(x), 6), round(float(y), 6), old.origin[2]))
    return StoredLayer(grid_layer(grid).arrays, previous.facts if previous else {"floor": floor})


def _fans(
    survey: Survey, T_grid_map: Transform, resolution: float, options: BuildOptions
) -> tuple[list[Array], list[Transform]]:
    """For each scan that shows something new: the sensor's place, and then its hits, in cells; and the pose."""
    fans, poses, last = [], [], dict[str, Transform]()
    for frame, T_map_base in options.progress(survey.frames(LaserFrame), "Laser", survey.count(LaserFrame)):
        T = T_grid_map @ T_map_base @ frame.T_base_sensor
        metres, radians = separation(last[frame.frame_id], T) if frame.frame_id in last else (math.inf, math.inf)
        hit = (frame.ranges > MIN_RANGE) & (frame.ranges < MAX_RANGE)
        if (metres > NEW_METRES or radians > NEW_RADIANS) and abs(T[2, 2]) > math.cos(MAX_TILT) and hit.any():
            last[frame.frame_id], angles = T, frame.angles[hit]
            ends = frame.ranges[hit, None] * np.column_stack([np.cos(angles), np.sin(angles)])
            fans.append((np.vstack([(0.0, 0.0), ends]) @ T[:2, :2].T + T[:2, 3]) / resolution)
            poses.append(T_map_base)
    return fans, poses


def _floor(poses: Transform, earlier_heights: list[float]) -> list[float]:
    """The height of the base, and how much that and its tilt vary."""
    heights, tilts = poses[:, 2, 3], np.hypot(poses[:, 2, 0], poses[:, 2, 1])
    if (climb := np.ptp([*heights, *earlier_heights])) > MAX_CLIMB:
        raise InputError(
            f"The poses climb by {climb:.1f} m, and a laser's grid holds one floor. Build a map for each "
            "floor, or leave the laser out with --topic."
        )
    return [round(float(value), 4) for value in (heights.mean(), heights.std(), np.sqrt(np.mean(tilts**2)))]


@leaf
def count_beams(fan: Array, hits: Array, passes: Array) -> None:
    for beam in range(1, len(fan)):
        dx, dy = fan[beam, 0] - fan[0, 0], fan[beam, 1] - fan[0, 1]
        steps = max(abs(dx), abs(dy))
        for step in range(int(steps) - 1):  # the last cells may be the wall itself
            passes[int(fan[0, 1] + dy * step / steps), int(fan[0, 0] + dx * step / steps)] += 1
        hits[int(fan[beam, 1]), int(fan[beam, 0])] += 1
