"""The 3D LiDAR behind the sensor protocol."""

from collections.abc import Mapping

import numpy as np

from mrl_ros.frames import Frame, LidarFrame
from mrl_ros.geometry import Array
from mrl_ros.lidar.field import Field
from mrl_ros.lidar.methods import recognizer_named
from mrl_ros.lidar.registration import COARSE, Target, build_target
from mrl_ros.lidar.search import Site
from mrl_ros.lidar.view import LidarView
from mrl_ros.stored import StoredLayer

PLACE_STEP = 3.3  # units of the map


class LidarLayer:
    @staticmethod
    def prepare(stored: StoredLayer) -> dict[str, Array]:
        from mrl_ros.lidar import floors, scales  # scipy is slow to import, and a cached map needs none

        recognizer, points = recognizer_named(stored.facts.get("method")), stored.arrays["points"]
        unit, cell, outline = scales.scales_of(points)
        places = floors.find_places(outline, PLACE_STEP * unit)
        prepared = {"scales": np.array([unit, cell]), "places": places.astype(np.float32)}
        prepared |= recognizer.prepare(outline, places, recognizer.REACH * unit)
        del outline  # a large map needs the room
        for level, field in vars(build_target(points, cell, COARSE * unit)).items():
            prepared |= {f"{level}_{part}": getattr(field, part) for part in Field._fields[:3]}
        return prepared

    def __init__(self, stored: StoredLayer, prepared: Mapping[str, Array]) -> None:
        def field(level: str, size: float) -> Field:
            table, cells, patches = (np.asarray(prepared[f"{level}_{part}"]) for part in Field._fields[:3])
            return Field(table, cells, patches, size)

        (unit, cell), recognizer = prepared["scales"].tolist(), recognizer_named(stored.facts.get("method"))
        self._site = Site(
            origin=np.array(stored.arrays["origin"]),
            target=Target(field("fine", cell), field("coarse", COARSE * unit)),
            places=np.asarray(prepared["places"]),
            recognizer=recognizer(prepared, recognizer.REACH * unit),
        )

    def view(self, frame: Frame) -> LidarView:
        assert isinstance(frame, LidarFrame)
        return LidarView(self._site, frame)

    def sample_frame(self) -> LidarFrame:
        """The inside of a box."""
        rays = np.random.default_rng(0).normal(size=(2000, 3))
        points = rays / np.abs(rays / (4, 3, 1.2)).max(axis=1, keepdims=True)
        return LidarFrame(0, "sample", np.eye(4), points.astype(np.float32))
