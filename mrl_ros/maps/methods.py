"""Which sensor can use which kind of stored layer, and through which class. Each is imported when first needed."""

from typing import NamedTuple

from mrl_ros.frames import CameraFrame, DepthFrame, LabelFrame, LaserFrame, LidarFrame
from mrl_ros.stored import CLOUD, GRID, LANES, POSE_REGRESSION, SCENE_COORDINATES, VISUAL

# The newest that can be read, of every known kind.
LAYER_VERSIONS = {GRID: 1, CLOUD: 1, VISUAL: 1, LANES: 1, SCENE_COORDINATES: 1, POSE_REGRESSION: 1}
FLOOR_PLAN = "mrl_ros.lidar.floor_plan:floor_plan"


class Method(NamedTuple):
    sensor: str
    kind: str
    layer: str  # a class that meets sensor.Layer
    stand_in: bool = False  # used only by a robot that has none of the sensors that the map was made for
    coarse: bool = False  # it proposes places, and can confirm none


# A sensor takes the first that the map has the layer for.
METHODS = (
    Method(LaserFrame.sensor, GRID, "mrl_ros.laser.layer:LaserLayer"),
    Method(LidarFrame.sensor, CLOUD, "mrl_ros.lidar.layer:LidarLayer"),
    Method(CameraFrame.sensor, VISUAL, "mrl_ros.camera.layer:CameraLayer"),
    Method(CameraFrame.sensor, SCENE_COORDINATES, "mrl_ros.learned.coordinates.layer:CoordinateLayer"),
    Method(CameraFrame.sensor, POSE_REGRESSION, "mrl_ros.learned.regression.layer:RegressionLayer", coarse=True),
    Method(LabelFrame.sensor, LANES, "mrl_ros.lanes.layer:LabelLayer"),
    Method(CameraFrame.sensor, LANES, "mrl_ros.lanes.layer:PaintLayer", stand_in=True),
    Method(DepthFrame.sensor, CLOUD, "mrl_ros.crossmodal.depth:DepthLayer", stand_in=True),
    Method(CameraFrame.sensor, CLOUD, "mrl_ros.crossmodal.layer:ImageLayer", stand_in=True),
    Method(LidarFrame.sensor, GRID, "mrl_ros.lidar.flat:FlatLayer", stand_in=True),
)
