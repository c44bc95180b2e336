"""The ray caster behind every 3D sensor. It walks from voxel to voxel, and tests the solids that each one lists."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf
from mrl_ros.sim.laser import crossings
from mrl_ros.sim.paint import paint

# Where a solid's row holds its centre, its three axes, its half sizes, and the rest.
CENTRE, AXES, HALF, ROUND, COLOUR, CONTRAST, MOTIF, SEED, COLUMNS = 0, 3, 12, 15, 16, 19, 20, 21, 22
MANTLE = 3  # a face is named by the axis that it is normal to, but for the side of a cylinder


@kernel
def cast(
    solids: Array, fixed: int, starts: Array, listed: Array, poses: Array, rays: Array, spread: float
) -> tuple[Array, Array, Array]:
    """The distance, a number for the face that was hit, and its colour, for each unit ray of each pose.

    Voxels are unit cubes from the origin on. Voxel `i, j, k` lists the solids from `listed[starts[i, j, k, 0]]` to
    before `listed[starts[i, j, k, 1]]`. Solids from number `fixed` on are upright cylinders that no voxel lists.
    A ray is a cone `spread` radians wide. With 0, the colours are left out.
    """
    count, each = rays.shape[0], rays.shape[1]
    distances, faces = np.empty((count, each), np.float32), np.empty((count, each), np.int32)
    colours = np.zeros((count, each if spread > 0 else 0, 3), np.float32)
    for i in range(count):
        origin = poses[i, 0, 3], poses[i, 1, 3], poses[i, 2, 3]
        for j in range(each):
            x, y, z = rays[i, j, 0], rays[i, j, 1], rays[i, j, 2]
            ray = (
                poses[i, 0, 0] * x + poses[i, 0, 1] * y + poses[i, 0, 2] * z,
                poses[i, 1, 0] * x + poses[i, 1, 1] * y + poses[i, 1, 2] * z,
                poses[i, 2, 0] * x + poses[i, 2, 1] * y + poses[i, 2, 2] * z,
            )
            distance, solid, face = _nearest(solids, fixed, starts, listed, origin, ray)
            distances[i, j], faces[i, j] = distance, 4 * solid + face
            if spread > 0 and solid >= 0:
                colours[i, j, 0], colours[i, j, 1], colours[i, j, 2] = _colour(
                    solids, solid, face, origin, ray, distance, spread
                )
    return distances, faces, colours


Vector = tuple[float, float, float]


@leaf
def _nearest(
    solids: Array, fixed: int, starts: Array, listed: Array, origin: Vector, ray: Vector
) -> tuple[float, int, int]:
    best, best_solid, best_face = np.inf, -1, 0
    for solid in range(fixed, len(solids)):
        aside = (solids[solid, CENTRE] - origin[0]) * ray[1] - (solids[solid, CENTRE + 1] - origin[1]) * ray[0]
        if abs(aside) < solids[solid, HALF]:
            distance, face = _entry(solids, solid, origin, ray)
            if distance < best:
                best, best_solid, best_face = distance, solid, face
    i, step_i, gap_i, next_i = crossings(origin[0], ray[0])
    j, step_j, gap_j, next_j = crossings(origin[1], ray[1])
    k, step_k, gap_k, next_k = crossings(origin[2], ray[2])
    while 0 <= i < starts.shape[0] and 0 <= j < starts.shape[1] and 0 <= k < starts.shape[2]:
        for entry in range(starts[i, j, k, 0], starts[i, j, k, 1]):
            distance, face = _entry(solids, listed[entry], origin, ray)
            if distance < best:
                best, best_solid, best_face = distance, listed[entry], face
        leaves = min(next_i, next_j, next_k)
        if best <= leaves:
            break
        if next_i == leaves:
            i, next_i = i + step_i, next_i + gap_i
        elif next_j == leaves:
            j, next_j = j + step_j, next_j + gap_j
        else:
            k, next_k = k + step_k, next_k + gap_k
    return best, best_solid, best_face


@leaf
def _along(solids: Array, solid: int, axis: int, origin: Vector, ray: Vector) -> tuple[float, float]:
    """The ray's start and its direction along one of the solid's own axes."""
    start = rate = 0.0
    for n in range(3):
        start += solids[solid, AXES + 3 * axis + n] * (origin[n] - solids[solid, CENTRE + n])
        rate += solids[solid, AXES + 3 * axis + n] * ray[n]
    return start, rate


@leaf
def _entry(solids: Array, solid: int, origin: Vector, ray: Vector) -> tuple[float, int]:
    """How far the ray goes before it enters the solid, and through which face."""
    enters, leaves, face, first_axis = 0.0, np.inf, -1, 0
    if solids[solid, ROUND]:
        x, dx = _along(solids, solid, 0, origin, ray)
        y, dy = _along(solids, solid, 1, origin, ray)
        flat = dx * dx + dy * dy + 1e-18
        closest = -(x * dx + y * dy) / flat
        half_chord_squared = closest * closest - (x * x + y * y - solids[solid, HALF] ** 2) / flat
        if half_chord_squared < 0:
            return np.inf, 0
        half_chord = math.sqrt(half_chord_squared)
        enters, leaves, face, first_axis = closest - half_chord, closest + half_chord, MANTLE, 2
    for axis in range(first_axis, 3):
        start, rate = _along(solids, solid, axis, origin, ray)
        slowness = 1 / (rate if rate != 0 else 1e-12)
        middle, reach = -start * slowness, solids[solid, HALF + axis] * abs(slowness)
        if middle - reach > enters:
            enters, face = middle - reach, axis
        leaves = min(leaves, middle + reach)
        if enters > leaves:
            return np.inf, 0
    return enters if enters > 0 else np.inf, face


@leaf
def _colour(
    solids: Array, solid: int, face: int, origin: Vector, ray: Vector, distance: float, spread: float
) -> Vector:
    x, dx = _along(solids, solid, 0, origin, ray)
    y, dy = _along(solids, solid, 1, origin, ray)
    z, dz = _along(solids, solid, 2, origin, ray)
    x, y, z = x + distance * dx, y + distance * dy, z + distance * dz
    if face == MANTLE:
        radius = solids[solid, HALF]
        u, v, du, dv = radius * math.atan2(y, x), z, (x * dy - y * dx) / radius, dz
        head_on, light = abs(x * dx + y * dy) / radius, 0.9
    elif face == 0:
        u, v, du, dv, head_on, light = y, z, dy, dz, dx, 0.8
    elif face == 1:
        u, v, du, dv, head_on, light = x, z, dx, dz, dy, 0.95
    else:
        u, v, du, dv, head_on, light = x, y, dx, dy, dz, 1.0
    width, slant = distance * spread, 1 / (head_on * head_on + 1e-9)
    red, green, blue = solids[solid, COLOUR], solids[solid, COLOUR + 1], solids[solid, COLOUR + 2]
    seed = int(solids[solid, SEED]) + 1009 * (2 * face + (head_on > 0))
    blur_u, blur_v = width * math.sqrt(1 + du * du * slant), width * math.sqrt(1 + dv * dv * slant)
    r, g, b = paint(seed, int(solids[solid, MOTIF]), u, v, blur_u, blur_v, red, green, blue)
    contrast = solids[solid, CONTRAST]
    return (
        light * (red + contrast * (r - red)),
        light * (green + contrast * (g - green)),
        light * (blue + contrast * (b - blue)),
    )
