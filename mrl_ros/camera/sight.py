"""An image's features as rays, which is all that the geometry needs of the camera."""

from dataclasses import dataclass

import numpy as np

from mrl_ros.camera.features import Features
from mrl_ros.camera.lens import Lens
from mrl_ros.geometry import Array

NOISE_PIXELS, NOISE_PER_SIZE, USUAL_SIZE = 0.15, 0.15, 4.0


@dataclass(frozen=True, eq=False)
class Sight:
    lens: Lens
    features: Features
    rays: Array
    sizes: Array  # radians; NaN if unknown
    noise: Array  # one sigma of a ray, in radians


def sight_of(features: Features, lens: Lens) -> Sight:
    rays = lens.rays(features.pixels)
    valid = np.isfinite(rays[:, 0])
    if not valid.all():
        features, rays = features.take(valid), rays[valid]
    angles = lens.pixel_angles(rays)
    noise = NOISE_PIXELS + NOISE_PER_SIZE * np.nan_to_num(features.sizes, nan=USUAL_SIZE)
    return Sight(lens, features, rays, features.sizes * angles, noise * angles)
