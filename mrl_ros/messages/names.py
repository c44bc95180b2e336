"""What a topic's name says about it, by the conventions of image_transport, the drivers and common nodes."""

import re
from functools import lru_cache
from pathlib import PurePosixPath

TRANSPORTS = ("", "compressedDepth", "compressed", "zstd")  # best first
# What image_proc makes of one camera's picture, best first.
STAGES = ("image_raw", "image", "image_rect_raw", "image_rect", "image_rect_color", "image_color", "image_mono")

_DEPTH = re.compile(r"(^|/)(depth(_(image|map|raw|rect|registered|to)\w*)?|aligned_depth\w*)(/|$)|_depth$", re.I)
_PRODUCTS = re.compile(
    r"(^|[/_])(mrl|debug|annotated|overlay|mask|segment\w*|semantics?|labels?|detections?|disparity|confidence"
    r"|\w*costmap|cost|marked|clearing|voxels?|particles?|obstacles?|ground|clusters?"
    r"|(?<!depth_)maps?|(local|global|sub|octo|rtab)map|slam|lio|loam|kiss|dlio|glim|icp|ndt"
    r"|cloud_registered|effected|aligned_points|matched|key(points|frames?|poses)|features?|surround|trajectory)([/_]|$)",
    re.I,
)


def split_transport(topic: str) -> tuple[str, str]:
    base, _, last = topic.rpartition("/")
    return (base, last) if base and last in TRANSPORTS else (topic, "")


@lru_cache(256)
def info_topic(image_topic: str) -> str:
    """Where the calibration is expected."""
    return str(PurePosixPath(split_transport(image_topic)[0]).parent / "camera_info")


@lru_cache(256)
def is_depth(topic: str) -> bool:
    return split_transport(topic)[1] == "compressedDepth" or bool(_DEPTH.search(_tail(topic)))


@lru_cache(256)
def is_labels(topic: str) -> bool:
    """Class numbers, not their coloured picture."""
    has_labels = _has_word(_tail(topic), "labels?|segmentation|semantics?")
    return has_labels and not _has_word(_tail(topic), r"debug|overlay|colou?r(ed|i[sz]ed)|vi[sz]\w*|instances?")


def is_infrared(topic: str) -> bool:
    return _has_word(topic, r"ir|infra\w*|thermal|mono")


def is_rectified(topic: str) -> bool:
    return _has_word(_tail(topic), "rect|rectified|undistorted")


def is_product(topic: str) -> bool:
    """A cloud or a picture that some node has made: of Nav2, a SLAM system, a detector, or ours."""
    return bool(_PRODUCTS.search(topic))


def is_other_cloud(topic: str) -> bool:
    """Of a depth camera, a radar, or the sensors that keep a robot from bumping into things."""
    cameras = r"camera\d*|depth|color|rgbd?|stereo|zed\w*|oakd?|realsense|kinect\d?"
    is_lidar = _has_word(topic, r"\w*lidar\w*|velodyne|ouster|livox|hesai")
    return not is_lidar and _has_word(topic, rf"{cameras}|radars?\d*|mmwave|sonars?|ultrasonic|bumper|cliff")


def _tail(topic: str) -> str:
    """The last two parts, as those before them name the robot or the device."""
    return "/".join(split_transport(topic)[0].split("/")[-2:])


def _has_word(topic: str, words: str) -> bool:
    return bool(re.search(rf"(^|[/_])({words})([/_]|$)", topic, re.I))
