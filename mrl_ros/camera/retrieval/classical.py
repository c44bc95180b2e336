"""Patch features that need no model: RootSIFT on a dense grid."""

import cv2
import numpy as np

from mrl_ros.camera.retrieval.images import THUMBNAIL_PIXELS, fitted, grey
from mrl_ros.geometry import Array

STEP = 10  # pixels between patches
SIZE = 6.0  # OpenCV makes a patch six times as wide


class DenseSift:
    def patches(self, image: Array) -> Array:
        image = cv2.createCLAHE(4.0, (4, 4)).apply(fitted(grey(image), THUMBNAIL_PIXELS // STEP**2, STEP))
        rows, columns = (range(STEP // 2, length, STEP) for length in image.shape)
        _, histograms = cv2.SIFT.create().compute(image, [cv2.KeyPoint(x, y, SIZE, 0) for y in rows for x in columns])
        return np.sqrt(histograms).reshape(len(rows), len(columns), -1)
