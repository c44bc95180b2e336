"""The robots of `mrl demo`, by their sensor."""

import math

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
