"""The 2D grid that Nav2 plans in, from a cloud."""

import math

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
OVERHANG = 8.0  # metres across which a floor far above another is taken for its ceiling
HOLE = 0.6  # metres from a point of the floor within which there is floor too, unless something stands between
LEDGE = 0.9  # a slope that no robot climbs


def floor_plan(stored: StoredLayer) -> Grid:
    """It follows slopes. Where storeys lie above each other, it shows the lowest."""
    points, origin = stored.arrays["points"], stored.arrays["origin"]
    scales = scales_of(points)
    spots = floors.floor_spots(scales.outline, STEP)[0]
    step = STEP * math.ceil(math.sqrt(np.prod(np.ptp(spots[:, :2], axis=0) + STEP) / MAX_CELLS) / STEP)
    corner, heights = _floor_heights(spots, step)
    split = int(np.clip(np.sqrt(MAX_CELLS / heights.size), 1, round(step / RESOLUTION)))
    size, shape = step / split, np.multiply(heights.shape, split)
    cells = np.floor((points[:, 1::-1] - corner[::-1].astype(np.float32)) / size).astype(np.int32)
    inside = ((cells >= 0) & (cells < shape)).all(axis=1)
    cells = cells[inside]
    above = points[inside, 2] - heights[tuple(cells.T // split)]

    def drawn(chosen: Array) -> Array:
        image = np.zeros(shape, bool)
        image[tuple(cells[chosen].T)] = True
        return image

    blocked = drawn((above > LOWEST) & (above < HIGHEST))
    bridge = 1 + 2 * math.ceil(scales.cell / 2 / size)  # a wall's points lie up to a cell apart
    blocked = ndimage.minimum_filter(ndimage.maximum_filter(blocked, bridge), bridge)
    slack = ndimage.maximum_filter(blocked, 2 * bridge + 1)  # the foot of a wall is no floor, and has two sides
    floor = drawn(np.abs(above) < LOWEST) & ~slack
    ledges = _ledges(heights, LEDGE * step).repeat(split, axis=0).repeat(split, axis=1)
    free = ndimage.binary_dilation(floor & ~ledges, iterations=math.ceil(HOLE / size), mask=~(blocked | ledges))
    grid = np.select([blocked, free], [np.int8(OCCUPIED), np.int8(FREE)], np.int8(UNKNOWN)).astype(np.int8)
    return Grid(grid, size, (float(origin[0] + corner[0]), float(origin[1] + corner[1]), 0.0))


def _ledges(heights: Array, drop: float) -> Array:
    highest = ndimage.maximum_filter(np.where(np.isnan(heights), -np.inf, heights), 2)
    lowest = ndimage.minimum_filter(np.where(np.isnan(heights), np.inf, heights), 2)
    return np.asarray(highest > lowest + drop)


def _floor_heights(spots: Array, step: float) -> tuple[Array, Array]:
    """The x and y of a raster's corner, and the lowest floor in each of its squares, or NaN."""
    nodes, margin = np.rint(spots[:, 1::-1] / step).astype(int), math.ceil(WALL_REACH / step)
    first = nodes.min(axis=0) - margin
    heights = np.full(nodes.max(axis=0) - first + margin + 1, np.inf, np.float32)
    np.minimum.at(heights, tuple((nodes - first).T), spots[:, 2])
    heights[heights > ndimage.minimum_filter(heights, math.ceil(OVERHANG / step)) + HIGHEST] = np.inf
    away, nearest = ndimage.distance_transform_edt(np.isinf(heights), step, return_indices=True)
    return (first[::-1] - 0.5) * step, np.where(away <= WALL_REACH, heights[tuple(nearest)], np.nan)
