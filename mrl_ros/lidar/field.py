"""A cloud as small patches of surface, and a sparse grid in which each cell names the patch nearest to it."""

import math
from typing import NamedTuple

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf
from mrl_ros.lidar.voxels import EMPTY, key_of, new_table, one_per_voxel, slot_of, voxel_means

REACH = 2  # cells around a patch that know of it
BLOCK = 8  # cells along a block's edge
ENOUGH = 7  # neighbours that show a patch's shape
ROUGHNESS = 0.03  # the variance that every patch has in all directions, in square cells

# A patch is its centre, a symmetric matrix of trace 1 that weighs offsets from it, and how flat it is.
# The matrix is n n' for a plane with normal n, and a third of the identity for foliage.
XX, XY, XZ, YY, YZ, ZZ, FLATNESS = range(3, 10)
FLAT = 0.75  # a plane has 1, a pole 1/2 and foliage 1/3
LEVEL, SMOOTH = 0.75, 0.6  # the least squared cosine of a floor's slope, and its least flatness


class Field(NamedTuple):
    table: Array  # the number of each block
    cells: Array  # int32, by block: twice the nearest patch's number, plus 1 if it lies in this very cell; or EMPTY
    patches: Array  # float32
    size: float  # of a cell, in metres


def build_field(points: Array, size: float) -> Field:
    centres = voxel_means(points, size)
    seeds = centres[one_per_voxel(centres, BLOCK * size)]
    corners = np.indices((3, 3, 3)).reshape(3, -1).T - 1
    around = (np.floor(seeds / (BLOCK * size))[:, None] + corners).reshape(-1, 3)
    table = new_table(2 * len(one_per_voxel(around, 1.0)))
    cells = np.full((1 + _add_blocks(centres, 1 / size, table)) * BLOCK**3, EMPTY, np.int32)
    _claim_cells(centres, 1 / size, table, cells, np.full(len(cells), 255, np.uint8))
    field = Field(table, cells, np.empty((len(centres), FLATNESS + 1), np.float32), size)
    _shape_patches(centres, field)
    return field


def are_level(patches: Array) -> Array:
    return np.asarray((patches[:, ZZ] > LEVEL) & (patches[:, FLATNESS] > SMOOTH))


def normals(patches: Array) -> Array:
    """Of level patches, pointing up."""
    column = patches[:, [XZ, YZ, ZZ]]
    return np.asarray(column / np.linalg.norm(column, axis=1, keepdims=True))


@leaf
def cell_at(field: Field, i: int, j: int, k: int) -> int:
    block = field.table[slot_of(field.table, key_of(i >> 3, j >> 3, k >> 3)), 1]
    return int(field.cells[_address(block, i, j, k)])


@leaf
def cell_of(field: Field, x: float, y: float, z: float) -> int:
    scale = 1 / field.size
    return cell_at(field, math.floor(x * scale), math.floor(y * scale), math.floor(z * scale))


@leaf
def weighed(patches: Array, n: int, x: float, y: float, z: float) -> tuple[float, float, float]:
    """A vector times the matrix of patch `n`."""
    return (
        patches[n, XX] * x + patches[n, XY] * y + patches[n, XZ] * z,
        patches[n, XY] * x + patches[n, YY] * y + patches[n, YZ] * z,
        patches[n, XZ] * x + patches[n, YZ] * y + patches[n, ZZ] * z,
    )


@leaf
def _address(block: int, i: int, j: int, k: int) -> np.uint64:
    """The cells begin with an empty block, which stands for all that the table lacks."""
    return np.uint64((block + 1) << 9 | (k & 7) << 6 | (j & 7) << 3 | (i & 7))


@leaf
def _home(centres: Array, n: int, scale: float) -> tuple[int, int, int]:
    return math.floor(centres[n, 0] * scale), math.floor(centres[n, 1] * scale), math.floor(centres[n, 2] * scale)


@kernel
def _add_blocks(centres: Array, scale: float, table: Array) -> int:
    count = 0
    for n in range(len(centres)):
        i, j, k = _home(centres, n, scale)
        for a in (i - REACH, i + REACH):
            for b in (j - REACH, j + REACH):
                for c in (k - REACH, k + REACH):
                    key = key_of(a >> 3, b >> 3, c >> 3)
                    slot = slot_of(table, key)
                    if table[slot, 0] == EMPTY:
                        table[slot, 0], table[slot, 1] = key, count
                        count += 1
    return count


@kernel
def _claim_cells(centres: Array, scale: float, table: Array, cells: Array, distances: Array) -> None:
    for n in range(len(centres)):
        i, j, k = _home(centres, n, scale)
        x, y, z = centres[n, 0] * scale - 0.5, centres[n, 1] * scale - 0.5, centres[n, 2] * scale - 0.5
        known, block = EMPTY, 0
        for c in range(k - REACH, k + REACH + 1):
            for b in range(j - REACH, j + REACH + 1):
                for a in range(i - REACH, i + REACH + 1):
                    key = key_of(a >> 3, b >> 3, c >> 3)
                    if key != known:
                        known, block = key, table[slot_of(table, key), 1]
                    home, at = a == i and b == j and c == k, _address(block, a, b, c)
                    distance = 0 if home else 1 + int(13 * ((a - x) ** 2 + (b - y) ** 2 + (c - z) ** 2))
                    if distance < distances[at]:
                        distances[at], cells[at] = distance, 2 * n + home


@kernel
def _moments(centres: Array, field: Field, n: int, span: int) -> tuple[float, ...]:
    """Of the centres within `span` cells of centre `n`, in cells."""
    scale = 1 / field.size
    i, j, k = _home(centres, n, scale)
    count = sx = sy = sz = xx = xy = xz = yy = yz = zz = 0.0
    for c in range(k - span, k + span + 1):
        for b in range(j - span, j + span + 1):
            for a in range(i - span, i + span + 1):
                cell = cell_at(field, a, b, c)
                if cell >= 0 and cell & 1:
                    x = (centres[cell >> 1, 0] - centres[n, 0]) * scale
                    y = (centres[cell >> 1, 1] - centres[n, 1]) * scale
                    z = (centres[cell >> 1, 2] - centres[n, 2]) * scale
                    count, sx, sy, sz = count + 1, sx + x, sy + y, sz + z
                    xx, xy, xz, yy, yz, zz = xx + x * x, xy + x * y, xz + x * z, yy + y * y, yz + y * z, zz + z * z
    return count, sx, sy, sz, xx, xy, xz, yy, yz, zz


@kernel
def _shape_patches(centres: Array, field: Field) -> None:
    for n in range(len(centres)):
        count, sx, sy, sz, xx, xy, xz, yy, yz, zz = _moments(centres, field, n, 1)
        if count < ENOUGH:  # where the map is sparse, a surface shows only over a wider span
            count, sx, sy, sz, xx, xy, xz, yy, yz, zz = _moments(centres, field, n, 2)
        rough = ROUGHNESS * (count + 27 / count)  # three points always lie in a plane, which means little
        xx, yy, zz = xx - sx * sx / count + rough, yy - sy * sy / count + rough, zz - sz * sz / count + rough
        xy, xz, yz = xy - sx * sy / count, xz - sx * sz / count, yz - sy * sz / count
        # The square of the inverse covariance leaves next to no weight along a plane, and needs no eigenvectors.
        a, b, c = yy * zz - yz * yz, xz * yz - xy * zz, xy * yz - xz * yy
        d, e, f = xx * zz - xz * xz, xy * xz - xx * yz, xx * yy - xy * xy
        trace = a * a + d * d + f * f + 2 * (b * b + c * c + e * e)
        patch = field.patches[n]
        patch[0], patch[1], patch[2] = centres[n, 0], centres[n, 1], centres[n, 2]
        patch[XX], patch[XY] = (a * a + b * b + c * c) / trace, (a * b + b * d + c * e) / trace
        patch[XZ], patch[YY] = (a * c + b * e + c * f) / trace, (b * b + d * d + e * e) / trace
        patch[YZ], patch[ZZ] = (b * c + d * e + e * f) / trace, (c * c + e * e + f * f) / trace
        patch[FLATNESS] = trace / (a + d + f) ** 2
