"""Frames that a program has made itself, brought into the form that the decoders give."""

from dataclasses import replace
from functools import singledispatch

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.frames import CameraFrame, DepthFrame, Frame, LabelFrame, LaserFrame, LensFrame, LidarFrame
from mrl_ros.geometry import Array, Transform
from mrl_ros.messages.point_clouds import LONGEST_SWEEP


def checked(frame: Frame) -> Frame:
    """The kernels trust shapes and types, and would read past the end of a wrong array."""
    if not isinstance(frame.stamp_ns, int | np.integer):
        raise InputError(f"stamp_ns is {frame.stamp_ns!r}. Give a whole number of nanoseconds.")
    changes = _arrays(frame) | {"T_base_sensor": rigid("T_base_sensor", frame.T_base_sensor)}
    changes |= {"twist": _optional("twist", frame.twist, (6,)), "up": _direction("up", frame.up)}
    if isinstance(frame, LensFrame):
        changes |= _lens(frame)
    return replace(frame, **changes)  # type: ignore[arg-type]


def rigid(name: str, T: object) -> Transform:
    matrix = _array(name, T, (4, 4))
    turn = matrix[:3, :3]
    if not (np.isfinite(matrix).all() and np.abs(turn @ turn.T - np.eye(3)).max() < 1e-3 and np.linalg.det(turn) > 0):
        raise InputError(f"{name} is not a rotation and a shift. Give a rigid 4 x 4 transform.")
    return matrix


@singledispatch
def _arrays(frame: Frame) -> dict[str, Array | None]:
    raise InputError(f"{type(frame).__name__} is not a sensor's frame. See docs/python.md.")


@_arrays.register
def _laser(frame: LaserFrame) -> dict[str, Array | None]:
    angles = _array("angles", frame.angles, (-1,))
    ranges = _array("ranges", frame.ranges, angles.shape)
    return {"angles": angles, "ranges": np.where((ranges > 0) & np.isfinite(ranges + angles), ranges, np.nan)}


@_arrays.register
def _lidar(frame: LidarFrame) -> dict[str, Array | None]:
    points = _array("points", frame.points, (-1, 3), np.float32)
    squared = np.einsum("ij,ij->i", points, points)
    kept = (squared > 0) & (squared < np.inf)
    more = {name: _optional(name, getattr(frame, name), kept.shape, np.float32) for name in ("times", "intensity")}
    columns = {"points": points} | more
    columns = {name: values if values is None or kept.all() else values[kept] for name, values in columns.items()}
    if (times := columns["times"]) is not None and (np.abs(times) > 2 * LONGEST_SWEEP).any():
        raise InputError(f"times reach {np.abs(times).max():g}. Give them in seconds after the stamp.")
    return columns


@_arrays.register
def _camera(frame: CameraFrame) -> dict[str, Array | None]:
    if np.asarray(frame.image).dtype != np.uint8:
        raise InputError("image does not hold bytes. Scale it to 0 to 255, as uint8.")
    return {"image": _array("image", frame.image, (-1, -1, 3) if np.ndim(frame.image) > 2 else (-1, -1), np.uint8)}


@_arrays.register
def _depth(frame: DepthFrame) -> dict[str, Array | None]:
    if np.asarray(frame.depth).dtype == np.uint16:
        raise InputError("depth holds 16-bit numbers, as millimetres do. Give it in metres.")
    depth = _array("depth", frame.depth, (-1, -1), np.float32)
    return {"depth": np.where((depth > 0) & (depth < np.inf), depth, np.float32("nan"))}


@_arrays.register
def _labels(frame: LabelFrame) -> dict[str, Array | None]:
    return {"labels": _array("labels", frame.labels, (-1, -1), np.uint8)}


def _lens(frame: LensFrame) -> dict[str, Array | None]:
    K, distortion = _array("K", frame.K, (3, 3)), _array("distortion", np.ravel(frame.distortion), (-1,))
    if not (np.isfinite(K).all() and K[0, 0] > 0 and K[1, 1] > 0):
        raise InputError("K holds no focal lengths. Calibrate the camera.")
    if len(distortion) not in ((0, 4) if frame.fisheye else (0, 4, 5, 8, 12, 14)):
        raise InputError(f"distortion has {len(distortion)} values. Give those of one of OpenCV's models, or none.")
    return {"K": K, "distortion": distortion}


def _direction(name: str, values: object) -> Array | None:
    vector = _optional(name, values, (3,))
    return vector / np.linalg.norm(vector) if vector is not None and vector.any() else None


def _optional(name: str, values: object, shape: tuple[int, ...], dtype: type = np.float64) -> Array | None:
    return None if values is None else np.nan_to_num(_array(name, values, shape, dtype), posinf=0, neginf=0)


def _array(name: str, values: object, shape: tuple[int, ...], dtype: type = np.float64) -> Array:
    """A copy, as frames are kept and the program may fill its buffer again. -1 in the shape stands for any size."""
    array: Array = np.array(values, dtype, order="C")
    if array.ndim != len(shape) or any(size not in (-1, held) for size, held in zip(shape, array.shape, strict=True)):
        wanted = " x ".join("N" if size < 0 else str(size) for size in shape)
        raise InputError(f"{name} has the shape {array.shape}. Give an array of {wanted}.")
    return array
