"""The cloud layer from a recording whose poses are known."""

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.frames import LidarFrame
from mrl_ros.geometry import Array
from mrl_ros.lidar.methods import recognizer_named
from mrl_ros.lidar.scan import deskewed, in_range
from mrl_ros.lidar.voxels import one_per_voxel
from mrl_ros.stored import BuildOptions, StoredLayer, Survey

VOXEL = 0.07  # metres; half the finest cell that a map is prepared with
BATCH = 2_000_000  # points that may wait to be thinned
MAX_POINTS = 30_000_000  # beyond these the voxels grow


def build_layer(survey: Survey, previous: StoredLayer | None, options: BuildOptions) -> StoredLayer:
    method = options.method or (previous.facts.get("method") if previous else None)
    recognizer_named(method)
    origin, cloud, viewpoints = None, _Cloud(), []
    if previous:
        origin, points = previous.arrays["origin"], previous.arrays["points"]
        cloud.add(points, previous.arrays.get("intensity"))
        viewpoints += list(previous.arrays.get("viewpoints", ()))
    for frame, T_map_base in options.progress(survey.frames(LidarFrame), "LiDAR scans", survey.count(LidarFrame)):
        T_map_sensor = T_map_base @ frame.T_base_sensor
        origin = np.round(T_map_sensor[:3, 3]) if origin is None else origin
        chosen = np.flatnonzero(in_range(frame.points))
        viewpoints.append(T_map_sensor[:3, 3] - origin)
        points = deskewed(frame, chosen) @ T_map_sensor[:3, :3].T + viewpoints[-1]
        cloud.add(points, None if frame.intensity is None else frame.intensity[chosen])
    rows = cloud.thinned()
    if origin is None or not len(rows):
        raise InputError("no LiDAR scan has both points and a pose; check that the poses cover the bag's time")
    arrays = {"origin": origin, "points": rows[:, :3].copy(), "viewpoints": np.array(viewpoints, "f4").reshape(-1, 3)}
    if not np.isnan(rows[:, 3]).all():
        arrays["intensity"] = np.nan_to_num(rows[:, 3])
    return StoredLayer(arrays, {"method": method} if method else {})


class _Cloud:
    """Rows of x, y, z and intensity. Memory grows with the mapped area, not with the length of the recording."""

    def __init__(self) -> None:
        self._parts, self._waiting, self._voxel = [np.empty((0, 4), np.float32)], 0, VOXEL

    def add(self, points: Array, intensity: Array | None) -> None:
        rows = np.empty((len(points), 4), np.float32)
        rows[:, :3], rows[:, 3] = points, np.nan if intensity is None else intensity
        self._parts.append(rows)
        self._waiting += len(rows)
        if self._waiting > max(BATCH, len(self._parts[0]) // 2):
            self.thinned()

    def thinned(self) -> Array:
        rows = np.concatenate(self._parts)
        self._parts, self._waiting = [], 0
        while len(rows := rows[one_per_voxel(rows[:, :3], self._voxel)]) > MAX_POINTS:
            self._voxel *= 1.25
        self._parts.append(rows)
        return rows
