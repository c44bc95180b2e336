"""A simulated room, maps of it, and the questions that the camera's tests ask."""

from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import numpy as np

from mrl_ros.camera.building import build_layer
from mrl_ros.frames import SECOND
from mrl_ros.geometry import from_planar, separation
from mrl_ros.localizer import Localizer
from mrl_ros.maps.prepared import Map
from mrl_ros.results import Status
from mrl_ros.sim.camera import Camera
from mrl_ros.sim.drawing import Drawing
from mrl_ros.sim.survey import MappingDrive
from mrl_ros.stored import VISUAL, BuildOptions, StoredMap

CAMERA = Camera(width=320, height=240)
MAPPED = tuple((2.0, 1.5 + 0.5 * k, 0.0) for k in range(6))
HERE = from_planar(2.4, 2.7, 0.15)


def _room():
    room = Drawing(7, 6)
    room.box(5.5, 2.0, 1.0, 1.0, 0.4, z=(0.0, 1.5))
    room.box(6.2, 4.2, 0.8, 1.2, z=(0.0, 2.0))
    return room.grid()


ROOM = _room()


def shot(T_map_base=HERE, sensor=CAMERA, world=ROOM, seconds=0.0):
    return sensor.scan(world, T_map_base, np.random.default_rng(0), round(seconds * SECOND))


@cache
def steps(*sensors, poses=MAPPED):
    posed = enumerate(from_planar(*pose) for pose in poses)
    return tuple(
        SimpleNamespace(T_map_base=T, twist=None, frames=[shot(T, sensor, seconds=k) for sensor in sensors])
        for k, T in posed
    )


def copied(originals, T_new_old, change=lambda image: image):
    """The same images, as if taken somewhere else."""
    return tuple(
        SimpleNamespace(
            T_map_base=T_new_old @ step.T_map_base,
            twist=None,
            frames=[replace(frame, image=change(frame.image)) for frame in step.frames],
        )
        for step in originals
    )


def built(survey_steps, previous=None, **models):
    return build_layer(MappingDrive(None, survey_steps), previous, BuildOptions("classical", models))


def site_of(layer):
    return Map(StoredMap({VISUAL: layer}))


@cache
def room_map():
    return site_of(built(steps(CAMERA)))


def located(site, frame):
    return Localizer(site).locate(frame)


def assert_right(belief, T_map_base=HERE, metres=0.03):
    assert belief.status is Status.LOCALIZED
    off, turned = separation(belief.hypotheses[0].T_map_base, T_map_base)
    assert off < metres and turned < 0.02


def with_part_of(frame, other, part):
    image = frame.image.copy()
    image[part] = other[part]
    return replace(frame, image=image)
