"""The cameras and poses of a COLMAP model, as text or binary. Its points are not needed: the map finds its own."""

import mmap
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from mrl_ros.building.posed_images import Calibration, PosedImage, PosedImages
from mrl_ros.errors import InputError
from mrl_ros.files import read_lines
from mrl_ros.geometry import Transform, inverse
from mrl_ros.messages.trajectory import parse_number, parse_pose
from mrl_ros.stored import Survey

Record = TypeVar("Record")
OBSERVATION_BYTES = 24


class Model(NamedTuple):
    number: int
    focal_lengths: int  # followed by cx and cy, and then by the distortion, in OpenCV's order
    distortion_terms: int
    ros_name: str


MODELS = {
    "SIMPLE_PINHOLE": Model(0, 1, 0, "plumb_bob"),
    "PINHOLE": Model(1, 2, 0, "plumb_bob"),
    "SIMPLE_RADIAL": Model(2, 1, 1, "plumb_bob"),
    "RADIAL": Model(3, 1, 2, "plumb_bob"),
    "OPENCV": Model(4, 2, 4, "plumb_bob"),
    "OPENCV_FISHEYE": Model(5, 2, 4, "equidistant"),
    "FULL_OPENCV": Model(6, 2, 8, "rational_polynomial"),
    "SIMPLE_RADIAL_FISHEYE": Model(8, 1, 1, "equidistant"),
    "RADIAL_FISHEYE": Model(9, 1, 2, "equidistant"),
    "SIMPLE_FISHEYE": Model(14, 1, 0, "equidistant"),
    "FISHEYE": Model(15, 2, 0, "equidistant"),
}


class Image(NamedTuple):
    name: str
    camera: str
    T_map_camera: Transform


def holds(path: Path) -> bool:
    return _cameras_file(path) is not None


def read(path: Path) -> Survey:
    """`path` is the model's folder, or the project's, with the model in sparse/ or sparse/0/."""
    cameras_file = _cameras_file(path) or path / "cameras.txt"
    images_file = cameras_file.with_stem("images")
    if cameras_file.suffix == ".bin":
        cameras, images = _binary(cameras_file, _binary_camera), _binary(images_file, _binary_image)
    else:
        cameras, images = list(_text_cameras(cameras_file)), list(_text_images(images_file))
    by_name = {camera.name: camera for camera in cameras}
    if unknown := [image for image in images if image.camera not in by_name]:
        raise InputError(f"{cameras_file} lacks the {unknown[0].camera} of {unknown[0].name}. Export the model again.")
    folder = _images_folder(cameras_file)
    posed = (PosedImage(folder / image.name, image.T_map_camera, by_name[image.camera]) for image in images)
    return PosedImages(posed, images_file)


def _cameras_file(path: Path) -> Path | None:
    files = (path / folder / name for folder in (".", "sparse", "sparse/0") for name in ("cameras.bin", "cameras.txt"))
    return next((file for file in files if file.is_file()), None)


def _images_folder(cameras_file: Path) -> Path:
    for folder in cameras_file.absolute().parents[:3]:
        if (folder / "images").is_dir():
            return folder / "images"
    raise InputError(f"The COLMAP model in {cameras_file.parent} has no images/ in or beside it. Put or link it there.")


def _model(path: Path, name: str | int) -> Model:
    if model := next((model for key, model in MODELS.items() if name in (key, model.number)), None):
        return model
    raise InputError(
        f"{path} uses the camera model {name}, which has no equal in ROS. "
        "Run `colmap image_undistorter`, and give its output."
    )


def _camera(path: Path, number: int, model: Model, size: Sequence[int], values: Sequence[float]) -> Calibration:
    count = model.focal_lengths
    if len(values) != count + 2 + model.distortion_terms:
        raise ValueError(f"the camera has {len(values)} parameters, not {count + 2 + model.distortion_terms}")
    cx, cy, *distortion = values[count:]
    K = values[0], 0, cx - 0.5, 0, values[count - 1], cy - 0.5, 0, 0, 1  # COLMAP's first pixel has its centre at 0.5
    return Calibration(path, f"camera_{number}", size[0], size[1], K, model.ros_name, distortion)


def _image(name: str, camera: int, pose: Sequence[Any]) -> Image:
    qw, qx, qy, qz, x, y, z = map(str, pose)
    return Image(name, f"camera_{camera}", inverse(parse_pose([x, y, z, qx, qy, qz, qw])))


def _text_cameras(path: Path) -> Iterator[Calibration]:
    for number, line in _lines(path):
        try:
            camera, model, width, height, *values = line.split()
            size = int(width), int(height)
            yield _camera(path, int(camera), _model(path, model), size, [parse_number(each) for each in values])
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}. Write `ID MODEL WIDTH HEIGHT PARAMS...`.") from error


def _text_images(path: Path) -> Iterator[Image]:
    """Each image's line is followed by one of observations, which people often leave out, so content tells which."""
    for number, line in _lines(path):
        fields = line.split(maxsplit=9)
        if not line.strip("0123456789.eE+- \t") and len(line.split()) % 3 == 0:
            continue
        try:
            if len(fields) != 10:
                raise ValueError(f"it has {len(fields)} values, not 10")
            yield _image(fields[9], int(fields[8]), fields[1:8])
        except ValueError as error:
            raise InputError(f"{path}, line {number}: {error}. Write `ID QW QX QY QZ TX TY TZ CAMERA NAME`.") from error


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    lines = enumerate(map(str.strip, read_lines(path)), 1)
    return ((number, line) for number, line in lines if line and not line.startswith("#"))


def _binary(path: Path, read_record: Callable[[Path, mmap.mmap], Record]) -> list[Record]:
    try:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return [read_record(path, data) for _ in range(_unpack(data, "Q")[0])]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Copy the whole COLMAP model.") from error
    except (struct.error, ValueError, OverflowError) as error:
        raise InputError(f"{path} is cut short or damaged. Copy or export the COLMAP model again.") from error


def _binary_camera(path: Path, data: mmap.mmap) -> Calibration:
    number, kind, *size = _unpack(data, "IiQQ")
    model = _model(path, kind)
    return _camera(path, number, model, size, _unpack(data, f"{model.focal_lengths + 2 + model.distortion_terms}d"))


def _binary_image(path: Path, data: mmap.mmap) -> Image:
    _, *pose, camera = _unpack(data, "I7dI")
    name = data.read(max(0, data.find(b"\0") - data.tell())).decode()
    data.seek(_unpack(data, "xQ")[0] * OBSERVATION_BYTES + data.tell())
    return _image(name, camera, pose)


def _unpack(data: mmap.mmap, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", data.read(struct.calcsize(f"<{layout}")))
