"""A map with a layer for each sensor that can use it."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.frames import Frame, LaserFrame
from mrl_ros.geometry import Array
from mrl_ros.grid import Grid
from mrl_ros.laser.layer import LaserLayer
from mrl_ros.maps import cache
from mrl_ros.sensor import Layer, View


@dataclass(frozen=True, eq=False)
class Map:
    id: str  # the same for the same contents
    grid: Grid
    layers: Mapping[str, Layer]

    def view(self, frame: Frame) -> View:
        return self.layers[frame.sensor].view(frame)


def prepare_map(grid: Grid) -> Map:
    """Slow the first time that a grid is seen, and from the cache afterwards."""
    arrays = {"cells": grid.cells, "layout": np.array([grid.resolution, *grid.origin], float)}
    if grid.unexplored is not None:
        arrays["unexplored"] = grid.unexplored
    digest = hashlib.sha256(str(grid.cells.shape).encode())
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    map_id = digest.hexdigest()[:24]
    if cache.load(_entry(map_id), verify=True) is None:
        cache.store(_entry(map_id), arrays | LaserLayer.build(grid))
    return open_map(map_id)


def open_map(map_id: str) -> Map:
    """A map that `prepare_map` has left in this machine's cache."""
    arrays = cache.load(_entry(map_id), verify=False) if re.fullmatch("[0-9a-f]+", map_id) else None
    if arrays is None:
        raise InputError(
            f"The map {map_id} is not in {cache.cache_folder()}. Run all nodes with the map server's MRL_CACHE folder."
        )
    grid = _grid(arrays)
    return Map(map_id, grid, {LaserFrame.sensor: LaserLayer(grid, arrays)})


def _entry(map_id: str) -> str:
    return f"{map_id}-{LaserLayer.VERSION}"


def _grid(arrays: Mapping[str, Array]) -> Grid:
    resolution, x, y, yaw = arrays["layout"].tolist()
    return Grid(arrays["cells"], resolution, (x, y, yaw), arrays.get("unexplored"))
