"""A simulated car on the lanes of an HD map, with drifting odometry and a coarse GNSS receiver."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
from pymap3d.enu import enu2geodetic
from scipy.ndimage import gaussian_filter1d
from transforms3d.euler import euler2mat

from mrl_ros.frames import SECOND, GnssFix
from mrl_ros.geometry import Array, Transform, from_planar, inverse, moved, to_planar
from mrl_ros.lanes.classes import LANE
from mrl_ros.lanes.lines import distances, points_at
from mrl_ros.sim.road_camera import Detector, RoadCamera
from mrl_ros.sim.simulator import START_NS, Step
from mrl_ros.stored import LANES, Datum, StoredLayer, StoredMap

ROUTE_TRIES = 500
JOINED = 0.5  # metres between the end of a lane and the start of the next
LANE_CHANGES = 0.3  # of the chances for one
WEAVE = 0.25  # metres from the middle of the lane
GNSS_BIAS_SECONDS = 60.0


@dataclass(frozen=True)
class Car:
    """Errors are one sigma."""

    camera: RoadCamera = field(default_factory=RoadCamera)
    rate: float = 10.0
    speed: float = 8.0
    missed: float = 0.2  # of the lines and signs in view
    false: float = 0.1  # of the detections
    lasting: int = 5  # frames that a miss or a false detection lasts on average
    pitch: float = math.radians(0.4)  # of the body, anew in each frame; it rolls half as much
    wheel_scale: float = 0.01
    turn_bias: float = 0.0005  # radians a metre
    gnss_metres: float = 5.0  # the size of a bias that slowly turns
    gnss_noise: float = 0.5


def random_route(layer: StoredLayer, rng: np.random.Generator, shortest: float, longest: float) -> Array:
    """Rows of x, y and z along lanes that follow each other, from any lane that leads far enough."""
    arrays, lanes = layer.arrays, []
    for line in np.unique(arrays["lines"][arrays["classes"] == LANE]):
        segments = arrays["segments"][arrays["lines"] == line] + arrays["origin"]
        lanes.append(np.vstack([segments[:, 0], segments[-1, 1]]))
    routes = (_wander(lanes, rng, longest) for _ in range(ROUTE_TRIES))
    return next(route for route in routes if distances(route)[-1] >= shortest)


def drive(stored: StoredMap, route: Array, car: Car, rng: np.random.Generator) -> Iterator[Step]:
    detector = Detector(stored.layers[LANES], rng, car.missed, car.false, car.lasting)
    scale, turn_bias = 1 + rng.normal(0, car.wheel_scale), rng.normal(0, car.turn_bias)
    bias_angle, stride = rng.uniform(0, math.tau), car.speed / car.rate
    poses, T_odom_base = _poses(route, stride, rng), np.eye(4)
    for number, T_map_base in enumerate(poses):
        stamp_ns = START_NS + round(number * SECOND / car.rate)
        ahead, left, turn = to_planar(inverse(poses[max(number - 1, 0)]) @ T_map_base)
        slip = rng.normal(0, (0.01, 0.005, 0.002)) * math.sqrt(abs(ahead))
        T_odom_base = T_odom_base @ from_planar(*(slip + np.array([scale * ahead, left, turn + turn_bias * ahead])))
        T_map_body = T_map_base @ moved(np.eye(4), rng.normal(0, (0, 0, 0.01, car.pitch / 2, car.pitch, 0)))
        frame = car.camera.shoot(detector.detect(car.camera, T_map_base), T_map_body, rng, stamp_ns)
        bias_angle += rng.normal(0, (GNSS_BIAS_SECONDS * car.rate) ** -0.5)
        error = from_planar(0, 0, bias_angle)[:3, 0] * car.gnss_metres + rng.normal(0, car.gnss_noise, 3)
        fix = _fix(stamp_ns, T_map_base[:3, 3] + error, stored.datum) if stored.datum else None
        twist = car.rate * np.array([ahead, left, 0, 0, 0, turn])
        yield Step(stamp_ns, (replace(frame, gnss=fix),), T_odom_base, T_map_base, number * stride, twist, None)


def _wander(lanes: list[Array], rng: np.random.Generator, metres: float) -> Array:
    starts, ends = (np.array([lane[end] for lane in lanes]) for end in (0, -1))
    headings = np.array([(lane[1, :2] - lane[0, :2]) @ (1, 1j) for lane in lanes])
    sizes = np.array([len(lane) for lane in lanes])
    route, options = np.empty((0, 3)), rng.choice(len(lanes), 1, p=sizes / sizes.sum())
    while len(options) and (len(route) == 0 or distances(route)[-1] < metres):
        lane = lanes[rng.choice(options)]
        gaps = np.linalg.norm([starts - lane[0], ends - lane[-1]], axis=2)
        beside = np.flatnonzero(((gaps > 2) & (gaps < 4.5)).all(axis=0))
        if len(beside) and distances(lane)[-1] > 25 and rng.random() < LANE_CHANGES:
            other, along = lanes[rng.choice(beside)], distances(lane)
            share = np.clip((along - along[-1] / 2) / 25 + 0.5, 0, 1)[:, None]
            lane = lane + share * (points_at(other, along / along[-1] * distances(other)[-1]) - lane)
        route = np.vstack([route, lane])
        onward = np.abs(np.angle(headings / ((lane[-1, :2] - lane[-2, :2]) @ (1, 1j)))) < 1
        options = np.flatnonzero(onward & (np.linalg.norm(starts - lane[-1], axis=1) < JOINED))
    return route[distances(route) <= metres]


def _poses(route: Array, stride: float, rng: np.random.Generator) -> list[Transform]:
    along = np.arange(0, distances(route)[-1], stride)
    points = gaussian_filter1d(points_at(route, along), 1.5 / stride, axis=0, mode="nearest")
    left = np.cross((0, 0, 1), np.gradient(points, axis=0)) / stride
    points += WEAVE * np.sin(along / rng.uniform(6, 12) + rng.uniform(0, math.tau))[:, None] * left
    poses = []
    for point, (x, y, z) in zip(points, np.gradient(points, axis=0), strict=True):
        T_map_base = np.eye(4)
        T_map_base[:3, :3], T_map_base[:3, 3] = euler2mat(0, -math.atan2(z, math.hypot(x, y)), math.atan2(y, x)), point
        poses.append(T_map_base)
    return poses[3:-3]


def _fix(stamp_ns: int, point: Array, datum: Datum) -> GnssFix:
    """The receiver claims 3 m, whatever its error is."""
    east, north, up = from_planar(0, 0, datum.heading)[:3, :3] @ point
    latitude, longitude, altitude = map(
        float, enu2geodetic(east, north, up, datum.latitude, datum.longitude, datum.altitude)
    )
    return GnssFix(stamp_ns, latitude, longitude, altitude, tuple(np.diag([9.0, 9.0, 36.0]).ravel().tolist()))
