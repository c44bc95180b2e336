"""What a segmentation network, or a plain camera, makes of the roads of an HD map."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from mrl_ros.frames import CameraFrame, LabelFrame
from mrl_ros.geometry import Array, Transform, from_planar, inverse
from mrl_ros.lanes.classes import KERB, LANE, LIGHT, MARKING, SIGN, STOP_LINE, UPRIGHT
from mrl_ros.lanes.lines import lengths, split
from mrl_ros.sim.camera import Camera, mounted
from mrl_ros.stored import StoredLayer

WIDTHS = {MARKING: 0.14, STOP_LINE: 0.45, KERB: 0.16}
BOARDS = {SIGN: (0.6, 2.0, 2.6), LIGHT: (0.3, 2.2, 3.1)}  # width, bottom and top
GREYS = np.array([95, 190, 190, 115, 160, 40], np.uint8)  # by class
DASHED = 0.6  # of the markings; the map does not say where their dashes are
MAP_ERROR, MAP_ERROR_WAVELENGTH = 0.03, 40.0  # metres, one sigma along each axis
SIGHT, NEAREST, PIECE = 45.0, 0.3, 0.75
SHIFT = 4  # binary places of a pixel


class Detection(NamedTuple):
    kind: int
    pieces: Array  # N x 2 x 3 in the map's frame


@dataclass(frozen=True, eq=False)
class RoadCamera(Camera):
    """A pinhole behind the windscreen."""

    topic: str = "camera/labels"
    width: int = 960
    height: int = 540
    T_base_sensor: Transform = field(default_factory=lambda: mounted(x=1.6, z=1.5))
    plain: bool = False  # a grey picture in place of labels

    def shoot(
        self, detections: list[Detection], T_map_base: Transform, rng: np.random.Generator, stamp_ns: int
    ) -> LabelFrame | CameraFrame:
        T_map_sensor, labels = T_map_base @ self.T_base_sensor, np.zeros((self.height, self.width), np.uint8)
        for kind, pieces in detections:
            pixels = self.project(_quads(kind, pieces, T_map_sensor[:3, 0]), T_map_sensor)
            corners = (pixels[np.isfinite(pixels).all(axis=(1, 2))] * 2**SHIFT).round().astype(np.int32)
            for quad in corners:
                cv2.fillConvexPoly(labels, quad, (kind,), shift=SHIFT)
        shared = stamp_ns, self.frame_id, self.T_base_sensor
        if not self.plain:
            return LabelFrame(*shared, labels, K=self.K, distortion=np.zeros(0))
        shade = cv2.resize(rng.uniform(0.6, 1.2, (6, 8)).astype(np.float32), (self.width, self.height))
        image = cv2.blur(cv2.LUT(labels, np.resize(GREYS, 256)), (3, 3)) * shade * self.exposure
        image += self.noise * rng.standard_normal(image.shape, np.float32)
        return CameraFrame(*shared, image.clip(0, 255).astype(np.uint8), K=self.K, distortion=np.zeros(0))

    def project(self, points: Array, T_map_sensor: Transform) -> Array:
        """NaN for what is behind the camera."""
        seen = (points - T_map_sensor[:3, 3]) @ T_map_sensor[:3, :3] @ self.K.T
        return np.asarray(seen[..., :2] / np.where(seen[..., 2:] > NEAREST, seen[..., 2:], np.nan))


class Detector:
    """Sees the map's lines where they really are. Its mistakes last for several frames, as a network's do."""

    def __init__(self, layer: StoredLayer, rng: np.random.Generator, missed: float, false: float, lasting: int) -> None:
        self._rng, self._missed, self._false, self._lasting = rng, missed, false, lasting
        arrays = layer.arrays
        real = arrays["classes"] != LANE
        pieces, source = split(arrays["segments"][real] + arrays["origin"], PIECE)
        lines, self._kinds = arrays["lines"][real][source], np.zeros(arrays["lines"].max() + 1, int)
        self._kinds[arrays["lines"]] = arrays["classes"]

        waves = rng.normal(0, math.tau / MAP_ERROR_WAVELENGTH, (len(self._kinds), 2, 2))[lines]
        phases = pieces[..., :2] @ waves + rng.uniform(0, math.tau, (len(self._kinds), 1, 2))[lines]
        pieces[..., :2] += MAP_ERROR * math.sqrt(2) * np.sin(phases)
        dashed = (self._kinds == MARKING) & (rng.random(len(self._kinds)) < DASHED)
        painted = ~dashed[lines] | (lengths(pieces).cumsum() % 6 < 3)
        self._pieces, self._lines = pieces[painted], lines[painted]
        self._hidden = rng.random(len(self._kinds)) < missed
        self._ghosts: list[Detection] = []

    def detect(self, camera: RoadCamera, T_map_base: Transform) -> list[Detection]:
        rng, T_map_sensor = self._rng, T_map_base @ camera.T_base_sensor
        close = np.flatnonzero(np.hypot(*(self._pieces[:, 0, :2] - T_map_sensor[:2, 3]).T) < SIGHT)
        close = close[np.abs(camera.project(self._pieces[close, 0], T_map_sensor)[:, 0] / camera.width - 0.5) < 0.7]
        in_view, owners = np.unique(self._lines[close], return_inverse=True)
        redrawn = in_view[rng.random(len(in_view)) < 1 / self._lasting]
        self._hidden[redrawn] = rng.random(len(redrawn)) < self._missed
        true = [
            Detection(int(self._kinds[line]), self._pieces[close[owners == k]])
            for k, line in enumerate(in_view)
            if not self._hidden[line]
        ]
        self._ghosts = [ghost for ghost in self._ghosts if rng.random() > 1 / self._lasting]
        count = rng.poisson(len(true) * self._false / (1 - self._false) / self._lasting)
        self._ghosts += [self._ghost(true[rng.integers(len(true))], T_map_base) for _ in range(count)]
        return self._ghosts + true

    def _ghost(self, like: Detection, T_map_base: Transform) -> Detection:
        """Either a copy of a true detection beside it, as of an old marking, or a line anywhere on the road ahead."""
        rng = self._rng
        if rng.random() < 0.5:
            shift = T_map_base @ from_planar(rng.uniform(-6, 6), rng.uniform(-4, 4), 0) @ inverse(T_map_base)
            return Detection(like.kind, like.pieces + shift[:3, 3])
        kind = int(rng.choice([MARKING, MARKING, KERB, KERB, STOP_LINE, SIGN]))
        length = 0.0 if kind == SIGN else rng.uniform(2, 4 if kind == STOP_LINE else 12)
        turn = rng.normal(math.pi / 2 if kind == STOP_LINE else 0, 0.15)
        T_map_line = T_map_base @ from_planar(rng.uniform(8, 25), rng.uniform(-6, 6), turn)
        return Detection(kind, split((T_map_line[:3, 3] + np.outer((0, length), T_map_line[:3, 0]))[None], PIECE)[0])


def _quads(kind: int, pieces: Array, right: Array) -> Array:
    """N x 4 corners. A sign faces the camera."""
    starts, ends = pieces[:, 0], pieces[:, 1]
    if kind in UPRIGHT:
        width, *heights = BOARDS[kind]
        starts, ends, side = *(starts + np.array([0, 0, height]) for height in heights), right * width / 2
    else:
        side = np.cross(ends - starts, (0, 0, 1)) * (WIDTHS[kind] / 2 / np.maximum(lengths(pieces), 1e-6))[:, None]
    return np.stack([starts - side, starts + side, ends + side, ends - side], axis=1)
