"""The 2D grid that Nav2 plans in, from a cloud."""

import numpy as np
from scipy import ndimage

from mrl_ros.geometry import Array
from mrl_ros.grid import FREE, OCCUPIED, UNKNOWN, Grid
from mrl_ros.lidar import floors
from mrl_ros.lidar.scales import scales_of
from mrl_ros.stored import StoredLayer

RESOLUTION = 0.05
MAX_CELLS = 16_000_000  # beyond these the cells grow
STEP = 0.5  # metres between the heights of the floor
LOWEST, HIGHEST = 0.25, 1.6  # metres above the floor between which things are in the way
WALL_REACH = 1.5  # metres beyond the known floor within which things are still drawn


def floor_plan(stored: StoredLayer) -> Grid:
    """It follows slopes. Where storeys lie above each other, it shows the lowest."""
    points, origin = stored.arrays["points"], stored.arrays["origin"]
    spots = floors.floor_spots(scales_of(points).outline, STEP)[0]
    nodes = np.rint(spots[:, 1::-1] / STEP).astype(int)
    first = nodes.min(axis=0) - round(WALL_REACH / STEP)
    heights = np.full(nodes.max(axis=0) - first + round(WALL_REACH / STEP) + 1, np.inf, np.float32)
    np.minimum.at(heights, tuple((nodes - first).T), spots[:, 2])
    away, nearest = ndimage.distance_transform_edt(np.isinf(heights), STEP, return_indices=True)
    heights = np.where(away <= WALL_REACH, heights[tuple(nearest)], np.nan)

    split = int(np.clip(np.sqrt(MAX_CELLS / heights.size), 1, round(STEP / RESOLUTION)))
    corner = (first[::-1] - 0.5) * STEP
    at = np.floor((points[:, 1::-1] - corner[::-1].astype(np.float32)) * (split / STEP)).astype(np.int32)
    inside = ((at >= 0) & (at < np.multiply(heights.shape, split))).all(axis=1)
    at = at[inside]
    above = points[inside, 2] - heights[tuple(at.T // split)]
    seen = np.zeros(heights.shape, bool)
    seen[tuple(at[np.abs(above) < LOWEST].T // split)] = True
    cells = _enlarged(np.where(ndimage.binary_closing(seen, iterations=3), FREE, UNKNOWN).astype(np.int8), split)
    blocked = np.zeros(cells.shape, bool)
    blocked[tuple(at[(above > LOWEST) & (above < HIGHEST)].T)] = True
    cells[ndimage.binary_closing(blocked, np.ones((3, 3))) | blocked] = OCCUPIED
    return Grid(cells, STEP / split, (float(origin[0] + corner[0]), float(origin[1] + corner[1]), 0.0))


def _enlarged(image: Array, times: int) -> Array:
    return image.repeat(times, axis=0).repeat(times, axis=1)
