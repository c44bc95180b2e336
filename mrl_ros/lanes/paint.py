"""A detector of lane markings for plain images: from above, paint is a thin band with darker road on both sides."""

import cv2
import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.lanes.classes import MARKING
from mrl_ros.lanes.ground import Ground
from mrl_ros.lanes.strokes import AHEAD, COS, LEFT, SIN

WIDEST = 9  # cells
BRIGHTER = 0.3  # than the road beside it, in sun and in shade
LEAST_CONTRAST = 15  # grey levels
UPRIGHT_RADIANS = 0.05

_WINDOW = np.ones((WIDEST, WIDEST), np.uint8)


def find_paint(image: Array, ground: Ground) -> Array:
    """The class of each cell of the ground."""
    above = ground.resampled(image, cv2.INTER_LINEAR)
    if above.ndim == 3:  # white and yellow are bright in both red and green
        above = np.minimum(above[..., 0], above[..., 1])
    above[~ground.seen] = 255  # or whatever is bright at the edge of the image would be a band
    road = cv2.morphologyEx(above, cv2.MORPH_OPEN, _WINDOW)
    paint = above - road > np.maximum(np.float32(BRIGHTER) * road, LEAST_CONTRAST)
    return np.asarray((paint & ground.seen) * np.uint8(MARKING))


def not_upright(strokes: Array) -> Array:
    """From above, a pole or the edge of a car is a band that points at the camera."""
    aside = strokes[:, LEFT] * strokes[:, COS] - strokes[:, AHEAD] * strokes[:, SIN]
    return np.asarray(np.abs(aside) > UPRIGHT_RADIANS * np.hypot(strokes[:, AHEAD], strokes[:, LEFT]))
