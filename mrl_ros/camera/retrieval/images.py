"""Image files, and the forms of an image that the models take."""

from pathlib import Path

import cv2
import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.geometry import Array

THUMBNAIL_PIXELS = 320 * 240


def read_image(path: Path, *, upright: bool = False) -> Array:
    """Red, green and blue. A calibration refers to the sensor's own rows and columns, whatever EXIF says is up."""
    mode = cv2.IMREAD_COLOR if upright else cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    return cv2.cvtColor(_decoded(path, mode), cv2.COLOR_BGR2RGB)


def read_depth(path: Path) -> Array:
    """Metres, and NaN where there is none."""
    millimetres = _decoded(path, cv2.IMREAD_UNCHANGED)
    if millimetres.dtype != np.uint16 or millimetres.ndim != 2:
        raise InputError(f"{path} is not a depth image. Save it as a grey PNG of 16 bits, in millimetres.")
    return np.where((millimetres > 0) & (millimetres < 2**16 - 1), millimetres / 1000, np.nan).astype(np.float32)


def _decoded(path: Path, mode: int) -> Array:
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), mode)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except cv2.error:
        image = None
    if image is None:
        raise InputError(f"{path} is damaged, or is not an image. Replace or remove it.")
    return image


def resized(image: Array, width: int, height: int) -> Array:
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)


def fitted(image: Array, count: int, cell: int = 1) -> Array:
    """Resized to about `count` square cells of `cell` pixels a side, in nearly the same proportions."""
    height, width = image.shape[:2]
    rows = min(count, max(1, round((count * height / width) ** 0.5)))
    return resized(image, count // rows * cell, rows * cell)


def shrunk(image: Array) -> Array:
    """As large as the built-in descriptors need it."""
    return fitted(image, THUMBNAIL_PIXELS) if image.shape[0] * image.shape[1] > THUMBNAIL_PIXELS else image


def grey(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def rgb(image: Array) -> Array:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def standardized(image: Array) -> Array:
    """Three channels of float32, by the mean and the spread of ImageNet, as nearly every model was trained."""
    return cv2.transform(rgb(image).astype(np.float32), _STANDARDIZE)


_MEAN, _SPREAD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_STANDARDIZE = np.column_stack([np.diag(1 / (255 * _SPREAD)), -_MEAN / _SPREAD])
