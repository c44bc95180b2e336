"""From WGS84 to the map's frame."""

import math

import numpy as np

from mrl_ros.frames import SECOND, GnssFix
from mrl_ros.geometry import Array, from_planar
from mrl_ros.results import Hint, Position
from mrl_ros.stored import Datum

UNKNOWN_HEIGHT = 1e6  # its variance
SIGMAS, MARGIN = 4.0, 5.0  # receivers understate their errors, above all between buildings
SPEED = 10.0  # metres a second that the robot may have driven since the fix


def in_map(latitude: Array | float, longitude: Array | float, altitude: Array | float, datum: Datum) -> Array:
    """x, y and z along the last axis."""
    from pymap3d.enu import geodetic2enu  # few robots need it

    east_north_up = geodetic2enu(latitude, longitude, altitude, datum.latitude, datum.longitude, datum.altitude)
    return np.asarray(np.stack(east_north_up, axis=-1) @ _axes(datum))


def position_in_map(fix: GnssFix, datum: Datum) -> Position:
    covariance = np.array(fix.covariance).reshape(3, 3)
    covariance[2, 2] += UNKNOWN_HEIGHT * (fix.altitude is None)
    point = in_map(fix.latitude, fix.longitude, datum.altitude if fix.altitude is None else fix.altitude, datum)
    return Position(fix.stamp_ns, point, _axes(datum).T @ covariance @ _axes(datum), np.array(fix.antenna))


def search_area(position: Position, stamp_ns: int) -> Hint:
    """Where the base is at that time."""
    spread = math.sqrt(max(np.linalg.eigvalsh(position.covariance[:2, :2])[-1], 0.0))
    driven = SPEED * abs(stamp_ns - position.stamp_ns) / SECOND
    x, y, _ = position.in_map.tolist()
    return Hint(x, y, SIGMAS * spread + MARGIN + driven + math.hypot(*position.in_base))


def _axes(datum: Datum) -> Array:
    """The map's, as columns of east, north and up."""
    return from_planar(0.0, 0.0, datum.heading)[:3, :3]
