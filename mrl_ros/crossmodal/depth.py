"""A depth camera in a cloud: its image is the scan of a LiDAR with a narrow view."""

import numpy as np

from mrl_ros.camera.ranging import points_of
from mrl_ros.frames import DepthFrame, Frame, LidarFrame
from mrl_ros.lidar.layer import LidarLayer
from mrl_ros.lidar.view import LidarView


class DepthLayer(LidarLayer):
    def view(self, frame: Frame) -> LidarView:
        if isinstance(frame, DepthFrame):
            points = points_of(frame).astype(np.float32)
            frame = LidarFrame(frame.stamp_ns, frame.frame_id, frame.T_base_sensor, points, up=frame.up)
        return super().view(frame)
