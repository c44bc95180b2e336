"""What one image shows of the things that an HD map holds."""

from typing import NamedTuple

import cv2
import numpy as np

from mrl_ros.camera.lens import lens_of
from mrl_ros.frames import CameraFrame, LabelFrame, LensFrame
from mrl_ros.geometry import Array
from mrl_ros.lanes.classes import UPRIGHT
from mrl_ros.lanes.ground import ground_of
from mrl_ros.lanes.paint import find_paint, not_upright
from mrl_ros.lanes.strokes import find_strokes

MAX_BEARINGS = 8


class Sight(NamedTuple):
    strokes: Array
    bearings: Array  # of signs and lights: rows of azimuth in the base's frame, rise for each metre, and class
    camera: Array  # x, y and z in the base's frame, and the radians of one pixel


def from_labels(frame: LabelFrame) -> Sight | None:
    """None if the camera sees no road."""
    if (ground := ground_of(frame, frame.labels)) is None:
        return None
    strokes = find_strokes(ground.resampled(frame.labels, cv2.INTER_NEAREST), ground.corner)
    return Sight(strokes, _bearings(frame), _camera(frame))


def from_image(frame: CameraFrame) -> Sight | None:
    if (ground := ground_of(frame, frame.image)) is None:
        return None
    strokes = find_strokes(find_paint(frame.image, ground), ground.corner)
    return Sight(strokes[not_upright(strokes)], np.zeros((0, 3)), _camera(frame))


def _camera(frame: LensFrame) -> Array:
    return np.append(frame.T_base_sensor[:3, 3], 1 / frame.K[1, 1])


def _bearings(frame: LabelFrame) -> Array:
    """To the middles of the largest patches."""
    height, width = frame.labels.shape
    patches = []
    for kind in UPRIGHT:
        outlines, _ = cv2.findContours(
            (frame.labels == kind).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        for x, y, wide, high in map(cv2.boundingRect, outlines):
            if x > 0 and x + wide < width and y + high < height and min(wide, high) > 2:
                patches.append((wide * high, x + (wide - 1) / 2, y + (high - 1) / 2, kind))
    largest = np.array(sorted(patches)[-MAX_BEARINGS:]).reshape(-1, 4)
    ahead, left, up = (lens_of(frame, frame.labels).rays(largest[:, 1:3]) @ frame.T_base_sensor[:3, :3].T).T
    bearings = np.column_stack([np.arctan2(left, ahead), up / np.hypot(ahead, left), largest[:, 3]])
    return np.ascontiguousarray(bearings[np.isfinite(up)])
