"""The images of a plain folder."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from mrl_ros.camera.retrieval.images import read_image, shrunk
from mrl_ros.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".pgm", ".ppm", ".tif", ".tiff", ".webp")


class ImageFiles(Sequence[Any]):
    """In name order, with 2 before 10. Each is read when it is asked for, and turned upright."""

    def __init__(self, folder: Path) -> None:
        try:
            visible = [path for path in folder.iterdir() if not path.name.startswith(".")]
        except OSError as error:
            raise InputError(f"Cannot read the folder {folder}: {error.strerror}. Check the path.") from error
        self.paths = sorted((path for path in visible if path.suffix.lower() in SUFFIXES), key=_name_order)
        if not self.paths:
            raise InputError(f"{folder} holds no images. Give the folder that the {', '.join(SUFFIXES)} files are in.")

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: Any) -> Any:
        return shrunk(read_image(self.paths[index], upright=True))


def _name_order(path: Path) -> tuple[list[Any], str]:
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", path.stem)
    return [Decimal(part) if index % 2 else part for index, part in enumerate(parts)], path.name
