"""Builds each layer of a map that a survey has the sensor for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mrl_ros.errors import InputError
from mrl_ros.extras import imported
from mrl_ros.frames import CameraFrame, LaserFrame, LidarFrame
from mrl_ros.stored import CLOUD, GRID, POSE_REGRESSION, SCENE_COORDINATES, VISUAL, BuildOptions, StoredMap, Survey


class Builder(NamedTuple):
    sensor: str
    kind: str
    function: str  # from the survey, the layer so far and the options, to the new layer
    methods: tuple[str, ...] = ()  # that it offers beside its default
    on_request: bool = False  # it has no default, and takes the place of its sensor's usual builder


BUILDERS = (
    Builder(LaserFrame.sensor, GRID, "mrl_ros.laser.building:build_layer"),
    Builder(LidarFrame.sensor, CLOUD, "mrl_ros.lidar.building:build_layer", ("scan-context",)),
    Builder(CameraFrame.sensor, VISUAL, "mrl_ros.camera.building:build_layer", ("classical",)),
    *(
        Builder(CameraFrame.sensor, kind, f"mrl_ros.learned.{package}.training:build_layer", (kind,), on_request=True)
        for kind, package in ((SCENE_COORDINATES, "coordinates"), (POSE_REGRESSION, "regression"))
    ),
)
METHOD_NAMES = tuple(name for builder in BUILDERS for name in builder.methods)


def check_method(method: str | None) -> None:
    if method and method not in METHOD_NAMES:
        raise InputError(f"There is no method {method}. Choose from {', '.join(METHOD_NAMES)}, or leave it out.")


def build_layers(surveys: Sequence[Survey], base: StoredMap, options: BuildOptions) -> StoredMap:
    """Adds to the layers of `base`."""
    layers = dict(base.layers)
    chosen = {
        builder.sensor: builder for builder in BUILDERS if not builder.on_request or options.method in builder.methods
    }
    for builder in chosen.values():
        own = options if options.method in builder.methods else replace(options, method=None)
        usable = [survey for survey in surveys if builder.sensor in survey.sensors]
        if own.method and not usable:
            if builder.kind != CLOUD or CLOUD not in layers:
                raise InputError(f"The method {own.method} is for a {builder.sensor}, and the input has none.")
            layers[CLOUD] = replace(layers[CLOUD], facts={**layers[CLOUD].facts, "method": own.method})
        for survey in usable:
            layers[builder.kind] = imported(builder.function)(survey, layers.get(builder.kind), own)
    if not layers:
        sensors = " or ".join(chosen)
        raise InputError(f"A map needs a {sensors}, and the input has none. Record one of them too.")
    return StoredMap(layers, base.datum)
