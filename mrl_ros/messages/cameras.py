"""An image and its calibration to a frame."""

import math
from collections.abc import Callable

import numpy as np

from mrl_ros.frames import CameraFrame, DepthFrame, LabelFrame, LensFrame
from mrl_ros.geometry import Transform
from mrl_ros.messages import findings, names
from mrl_ros.messages.basics import Message, frame_name, stamp_ns
from mrl_ros.messages.calibrations import Calibrations
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.images import decode_depth, decode_labels, decode_picture, encoding_of

T_BODY_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
UPRIGHT = math.cos(math.radians(40))
PIXELS = {CameraFrame: decode_picture, DepthFrame: decode_depth, LabelFrame: decode_labels}


def frame_type(topic: str, image: Message | None) -> type[CameraFrame | DepthFrame | LabelFrame]:
    """By the topic's name alone, while there is no message to look at."""
    if names.is_depth(topic):
        return DepthFrame
    if names.is_labels(topic):
        return LabelFrame
    encoding = "" if image is None else encoding_of(image)
    return DepthFrame if encoding == "32fc1" or (encoding == "16uc1" and not names.is_infrared(topic)) else CameraFrame


class Cameras:
    def __init__(self, note: Callable[[Finding], object]) -> None:
        self.calibrations, self._note = Calibrations(), note

    def name(self, topic: str, frame_id: str) -> str:
        """Both images of a stereo pair may name the left frame."""
        return f"{frame_id}_right" if self.calibrations.left_of(topic, frame_id) else frame_id

    def decode(self, topic: str, image: Message, T_base_frame: Transform, base_frame_id: str) -> LensFrame:
        frame_id, kind = frame_name(image.header.frame_id), frame_type(topic, image)
        pixels = PIXELS[kind](image)
        K, distortion, fisheye, T_frame_optical = self.calibrations.lens(topic, frame_id, *pixels.shape[1::-1])
        if T_base_frame[2, 2] > UPRIGHT and "optical" not in frame_id and frame_id != base_frame_id:
            is_body = frame_id.endswith("link")
            self._note(findings.body_frame(frame_id, corrected=is_body))
            T_base_frame = T_base_frame @ T_BODY_OPTICAL if is_body else T_base_frame
        shared = stamp_ns(image.header.stamp), self.name(topic, frame_id), T_base_frame @ T_frame_optical
        return kind(*shared, pixels, K=K, distortion=distortion, fisheye=fisheye)
