"""Draws discs into a pinhole image."""

import math

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.jit import kernel

NORMAL, RADIUS, SHADE = 3, 6, 7  # a disc is a row that starts with its centre; with no normal it faces the camera
NEAREST = 0.2  # metres
SAME_SURFACE = 0.04  # the share of the depth within which discs blend
LARGEST = 14.0  # pixels of radius


@kernel
def splat(discs: Array, spans: Array, T_cloud_camera: Transform, K: Array, height: int, width: int) -> Array:
    """For each pixel, a weight and the weighted sums of inverse depth and shade. `spans` are starts and counts."""
    sums, front = np.zeros((height, width, 3), np.float32), np.full((height, width), np.inf, np.float32)
    (xx, xy, xz, tx), (yx, yy, yz, ty), (zx, zy, zz, tz) = T_cloud_camera[0], T_cloud_camera[1], T_cloud_camera[2]
    focal, cx, cy = K[0, 0], K[0, 2], K[1, 2]
    for span in range(len(spans)):
        for n in range(spans[span, 0], spans[span, 0] + spans[span, 1]):
            a, b, c = discs[n, 0] - tx, discs[n, 1] - ty, discs[n, 2] - tz
            z = xz * a + yz * b + zz * c
            if z < NEAREST:
                continue
            x, y = (xx * a + yx * b + zx * c) / z, (xy * a + yy * b + zy * c) / z
            u, v, size = focal * x + cx, focal * y + cy, min(focal * discs[n, RADIUS] / z, LARGEST)
            if u < -size or v < -size or u > width + size or v > height + size:
                continue
            # The disc's outline in the image is an ellipse, which is widened so that it always covers a pixel.
            a, b, c = discs[n, NORMAL], discs[n, NORMAL + 1], discs[n, NORMAL + 2]
            nx, ny, nz = xx * a + yx * b + zx * c, xy * a + yy * b + zy * c, xz * a + yz * b + zz * c
            p, q, area = nx - x * nz, ny - y * nz, size * size
            uu, uv, vv = area * (1 + x * x - p * p) + 0.5, area * (x * y - p * q), area * (1 + y * y - q * q) + 0.5
            across, down, scale = math.sqrt(uu), math.sqrt(vv), 1 / (uu * vv - uv * uv)
            slack = SAME_SURFACE * z + 2 * discs[n, RADIUS]
            for row in range(max(0, math.ceil(v - down)), min(height, math.floor(v + down) + 1)):
                for column in range(max(0, math.ceil(u - across)), min(width, math.floor(u + across) + 1)):
                    if z > front[row, column] + slack:
                        continue
                    du, dv = column - u, row - v
                    weight = 1 - scale * (vv * du * du - 2 * uv * du * dv + uu * dv * dv)
                    if weight <= 0:
                        continue
                    if z < front[row, column] - slack:
                        front[row, column] = z
                        sums[row, column, 0] = sums[row, column, 1] = sums[row, column, 2] = 0.0
                    weight *= weight
                    sums[row, column, 0] += weight
                    sums[row, column, 1] += weight / z
                    sums[row, column, 2] += weight * discs[n, SHADE]
    return sums
