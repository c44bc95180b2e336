"""The robots of `mrl demo`, by their sensor."""

import math

import numpy as np

from mrl_ros.sim.camera import Camera, DepthCamera, mounted
from mrl_ros.sim.lidar import Lidar
from mrl_ros.sim.robot import Robot, Sensor

CAMERA, DEPTH = Camera(compressed=True), DepthCamera(width=200, height=150)
ROBOTS = {
    "laser": Robot(),
    "lidar": Robot.carrying(Lidar(), imu=True, rate=5.0),
    "camera": Robot.carrying(CAMERA, rate=4.0),
}
# With no map, a camera needs depth.
TEAM_ROBOTS = ROBOTS | {"camera": Robot.carrying(CAMERA, DEPTH, rate=4.0)}

# A camera finds only what the map has seen, so this goes down every aisle and into the office.
_AISLES = [(x, 17.6 - 3.2 * aisle, 0.0) for aisle in range(5) for x in ((1.5, 19.6), (19.6, 1.5))[aisle % 2]]
MAPPING_TOUR = np.array([*_AISLES, (26.2, 4.8, 0), (26.4, 6.8, 0), (27.5, 9, 0), (26.7, 14, 0), (26.7, 18, 0)])

_BACKWARDS = mounted(x=-0.1, yaw=math.pi)
# What the warehouse is mapped with beforehand. The laser's map is shipped.
MAPPERS: dict[str, tuple[Sensor, ...]] = {
    "lidar": (Lidar(),),
    "camera": (
        CAMERA,
        DEPTH,
        Camera("rear", T_base_sensor=_BACKWARDS),
        DepthCamera("rear_depth", width=200, height=150, T_base_sensor=_BACKWARDS),
    ),
}
