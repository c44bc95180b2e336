"""Image files with known poses, as a survey."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple, cast

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.extras import imported
from mrl_ros.frames import SECOND, CameraFrame, DepthFrame, Frame
from mrl_ros.geometry import Array, Transform
from mrl_ros.messages.calibrations import CalibrationError, Calibrations, Lens
from mrl_ros.stored import AnyFrame

READERS = "mrl_ros.camera.retrieval.images"  # imported on use, as a map of a laser is built without OpenCV


@dataclass(frozen=True)
class Calibration:
    """What a CameraInfo holds, so that files and topics follow the same rules."""

    source: Path
    name: str
    width: int
    height: int
    K: Sequence[float]
    model: str
    distortion: Sequence[float]

    def lens(self, path: Path, image: Array) -> Lens:
        info = SimpleNamespace(
            header=SimpleNamespace(frame_id=self.name),
            width=self.width,
            height=self.height,
            k=self.K,
            distortion_model=self.model,
            d=self.distortion,
            p=np.zeros(12),
            binning_x=0,
            binning_y=0,
            roi=SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0),
        )
        calibrations = Calibrations()
        calibrations.add("camera_info", info)
        try:
            return calibrations.lens("image", self.name, image.shape[1], image.shape[0])
        except CalibrationError as error:
            raise InputError(f"The camera in {self.source} cannot serve {path}: {error}. Correct it.") from error


class PosedImage(NamedTuple):
    path: Path
    T_map_camera: Transform
    calibration: Calibration
    depth: Path | None = None


class PosedImages:
    """The base is the camera's optical frame. Images follow each other in name order, a second apart."""

    def __init__(self, images: Iterable[PosedImage], source: Path) -> None:
        self._images = sorted(images, key=lambda image: image.path)
        if not self._images:
            raise InputError(f"{source} holds no poses. Give one that lists the images and their poses.")
        if missing := [image.path for image in self._images if not image.path.is_file()]:
            raise InputError(
                f"{source} names {len(missing)} missing image(s), first {missing[0]}. Add them, or correct the names."
            )

    @property
    def sensors(self) -> Set[str]:
        return {kind.sensor for kind in (CameraFrame, DepthFrame) if self.count(kind)}

    def count(self, kind: type[Frame]) -> int:
        with_depth = sum(image.depth is not None for image in self._images)
        return len(self._images) * issubclass(CameraFrame, kind) + with_depth * issubclass(DepthFrame, kind)

    def frames(self, *kinds: type[AnyFrame]) -> Iterator[tuple[AnyFrame, Transform]]:
        for index, image in enumerate(self._images, 1):
            for kind, path, reader in (
                (CameraFrame, image.path, "read_image"),
                (DepthFrame, image.depth, "read_depth"),
            ):
                if path and issubclass(kind, kinds):
                    pixels = imported(f"{READERS}:{reader}")(path)
                    K, distortion, fisheye, _ = image.calibration.lens(path, pixels)
                    header = index * SECOND, image.calibration.name, np.eye(4)
                    frame = kind(*header, pixels, K=K, distortion=distortion, fisheye=fisheye)
                    yield cast(AnyFrame, frame), image.T_map_camera
