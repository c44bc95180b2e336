"""CameraInfo messages, and the lens that they give an image."""

from os.path import commonpath
from typing import NamedTuple

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.geometry import Array, Transform
from mrl_ros.messages import names
from mrl_ros.messages.basics import Message, frame_name

PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown_conrady", "pinhole", "none", "")
FISHEYE_MODELS = ("equidistant", "fisheye", "kannala_brandt", "kannala_brandt4")
PINHOLE_LENGTHS = (4, 5, 8, 12, 14)  # of the lists of coefficients that OpenCV takes
MAX_CAMERAS = 100


class CalibrationError(InputError):
    """The message is the bare cause."""


class Lens(NamedTuple):
    K: Array
    distortion: Array
    fisheye: bool
    T_frame_optical: Transform  # from the frame that the image names to the one that K is for


class Calibrations:
    def __init__(self) -> None:
        self._infos: dict[tuple[str, str], Message] = {}  # the newest, by topic and frame

    def add(self, topic: str, info: Message) -> None:
        self._infos[topic, frame_name(info.header.frame_id)] = info
        if len(self._infos) > MAX_CAMERAS:
            del self._infos[next(iter(self._infos))]

    def find(self, image_topic: str, frame_id: str) -> Message | None:
        """The one beside the image's topic, or else the nearest in the image's frame."""
        beside = names.info_topic(image_topic)
        if (beside, frame_id) in self._infos:
            return self._infos[beside, frame_id]
        # One topic may carry several cameras. If it carries one, its driver may have named another frame, or none.
        if len(siblings := [key for key in self._infos if key[0] == beside]) == 1:
            sibling = self._infos[siblings[0]]
            if _baseline(sibling) or not any(frame == frame_id for _, frame in self._infos):
                return sibling
        in_frame = [topic for topic, frame in self._infos if frame == frame_id]
        nearest = max(in_frame, key=lambda topic: len(commonpath([f"/{topic}", f"/{image_topic}"])), default=None)
        return None if nearest is None else self._infos[nearest, frame_id]

    def left_of(self, image_topic: str, frame_id: str) -> Message | None:
        """If this is the right image of a stereo pair that names the left camera's frame: the left calibration."""
        if (info := self.find(image_topic, frame_id)) is None or not _baseline(info):
            return None
        in_frame = (other for (_, frame), other in self._infos.items() if frame == frame_id)
        return next((other for other in in_frame if not _baseline(other)), None)

    def lens(self, image_topic: str, frame_id: str, width: int, height: int) -> Lens:
        if (info := self.find(image_topic, frame_id)) is None:
            raise CalibrationError(f"no CameraInfo has come on {names.info_topic(image_topic)} or for '{frame_id}'")
        K, projection = np.reshape(info.k, (3, 3)), np.reshape(info.p, (3, 4))[:, :3]
        T_frame_optical = np.eye(4)
        if left := self.left_of(image_topic, frame_id):
            T_frame_optical[0, 3] = _baseline(info)
            T_frame_optical = _rectifying(left).T @ T_frame_optical @ _rectifying(info)

        if _is_camera_matrix(projection) and (names.is_rectified(image_topic) or not _is_camera_matrix(K)):
            K, T_frame_optical = projection, T_frame_optical @ _rectifying(info).T
        elif not _is_camera_matrix(K):
            raise CalibrationError("its CameraInfo has no focal length, as that of a camera that is not calibrated")
        distortion, fisheye = (np.empty(0), False) if names.is_rectified(image_topic) else _distortion(info)
        return Lens(_to_image(info, width, height) @ K, distortion, fisheye, T_frame_optical)


def _is_camera_matrix(K: Array) -> bool:
    return bool(np.isfinite(K).all() and K[0, 0] > 1 and K[1, 1] > 1)


def _baseline(info: Message) -> float:
    return float(-info.p[3] / info.p[0]) if info.p[0] > 0 and np.isfinite(info.p[3]) else 0.0


def _rectifying(info: Message) -> Transform:
    """T_rectified_raw"""
    T, R = np.eye(4), np.reshape(info.r, (3, 3))
    if np.abs(R @ R.T - T[:3, :3]).max() < 1e-3:  # some drivers leave it at zero
        T[:3, :3] = R
    return T


def _distortion(info: Message) -> tuple[Array, bool]:
    model, given = info.distortion_model.strip().lower().replace(" ", "_"), np.trim_zeros(np.array(info.d, float), "b")
    if model not in (*PINHOLE_MODELS, *FISHEYE_MODELS):
        raise CalibrationError(
            f"its distortion model '{info.distortion_model}' is not plumb_bob, rational_polynomial or equidistant"
        )
    lengths = (4,) if model in FISHEYE_MODELS else (0, *PINHOLE_LENGTHS)
    if len(given) > lengths[-1] or not np.isfinite(given).all():
        raise CalibrationError(f"its {len(given)} distortion coefficients do not suit the model '{model}'")
    distortion = np.zeros(next(length for length in lengths if length >= len(given)))
    distortion[: len(given)] = given
    return distortion, model in FISHEYE_MODELS


def _to_image(info: Message, width: int, height: int) -> Array:
    """From the calibration's pixels to those of an image that is a region of them, binned or resized."""
    if (info.width, info.height) == (width, height) or not info.width * info.height:
        return np.eye(3)
    roi = info.roi
    wide, high = roi.width or info.width, roi.height or info.height
    scale_x, scale_y = 1 / (info.binning_x or 1), 1 / (info.binning_y or 1)
    if abs(wide * scale_x - width) >= 1 or abs(high * scale_y - height) >= 1:
        scale_x, scale_y = width / wide, height / high
        if abs(high * scale_x - height) > 1:
            raise CalibrationError(
                f"its images have {width} x {height} pixels and its calibration is for {wide} x {high}, another shape"
            )
    # A pixel's centre is at whole numbers, so the corner that scaling leaves in place is at -0.5.
    shift_x, shift_y = (0.5 - roi.x_offset) * scale_x - 0.5, (0.5 - roi.y_offset) * scale_y - 0.5
    return np.array([[scale_x, 0, shift_x], [0, scale_y, shift_y], [0, 0, 1]])
