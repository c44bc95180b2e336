"""An image and its calibration to a frame."""

import math
from collections.abc import Callable

import numpy as np

from mrl_ros.frames import CameraFrame, DepthFrame, LensFrame
from mrl_ros.geometry import Transform
from mrl_ros.messages import findings, names
from mrl_ros.messages.basics import Message, frame_name, stamp_ns
from mrl_ros.messages.calibrations import Calibrations
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.images import decode_depth, decode_picture, encoding_of

T_BODY_OPTICAL = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
UPRIGHT = math.cos(math.radians(40))


def shows_depth(topic: str, image: Message | None) -> bool:
    """By the topic's name alone, while there is no message to look at."""
    if names.is_depth(topic) or image is None:
        return names.is_depth(topic)
    return encoding_of(image) == "32fc1" or (encoding_of(image) == "16uc1" and not names.is_infrared(topic))


class Cameras:
    def __init__(self, note: Callable[[Finding], object]) -> None:
        self.calibrations, self._note = Calibrations(), note

    def name(self, topic: str, frame_id: str) -> str:
        """Both images of a stereo pair may name the left frame."""
        return f"{frame_id}_right" if self.calibrations.left_of(topic, frame_id) else frame_id

    def decode(self, topic: str, image: Message, T_base_frame: Transform, base_frame_id: str) -> LensFrame:
        frame_id, is_depth = frame_name(image.header.frame_id), shows_depth(topic, image)
        pixels = decode_depth(image) if is_depth else decode_picture(image)
        K, distortion, fisheye, T_frame_optical = self.calibrations.lens(topic, frame_id, *pixels.shape[1::-1])
        if T_base_frame[2, 2] > UPRIGHT and "optical" not in frame_id and frame_id != base_frame_id:
            is_body = frame_id.endswith("link")
            self._note(findings.body_frame(frame_id, corrected=is_body))
            T_base_frame = T_base_frame @ T_BODY_OPTICAL if is_body else T_base_frame
        shared = stamp_ns(image.header.stamp), self.name(topic, frame_id), T_base_frame @ T_frame_optical
        return (DepthFrame if is_depth else CameraFrame)(*shared, pixels, K=K, distortion=distortion, fisheye=fisheye)
