"""The inner loops of finding a camera's pose from rays to known points. All is along the map's axes but the rays."""

import math

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.jit import kernel, leaf

RANGE_FACTOR = 1.7  # by which a point may be nearer or further than its size in the image says
FEWEST_TRIES, MISS_LOG = 300, math.log(0.002)


@kernel
def consensus(rays: Array, points: Array, tolerances: Array, ranges: Array, start: Array, tries: int) -> Transform:
    """The `T_map_camera` that most matches agree with. They come best first, as 3 x N arrays.

    `ranges` are what the features' sizes say, or NaN. `start` is a point near the camera.
    """
    count = rays.shape[1]
    best, T, best_score = np.full((4, 4), np.nan), np.eye(4), 3.0
    seen, known, axes = np.empty((3, 3)), np.empty((3, 3)), np.empty((2, 3, 3))
    depths, state, needed = np.empty(3), 12345, float(tries)
    for attempt in range(tries):
        if attempt > max(needed, FEWEST_TRIES):
            break
        pool = min(count, 8 + attempt // 6 if attempt % 2 else 12 + attempt)
        picks = (0, 0, 0)
        for _ in range(3):
            state = (state * 1103515245 + 12345) % 2**31
            picks = (picks[1], picks[2], (state >> 8) % pool)
        for k in range(3):
            squared = 0.0
            for axis in range(3):
                seen[k, axis], known[k, axis] = rays[axis, picks[k]], points[axis, picks[k]]
                squared += (known[k, axis] - start[axis]) ** 2
            depths[k] = math.sqrt(squared)
        if attempt % 4 > 1:  # from any other side
            side = math.sqrt(_gap(known, 0, 1) + _gap(known, 0, 2))
            depths[1], depths[2] = (
                depths[0] + side * (state % 101 / 100 - 0.5),
                depths[0] + side * (state % 97 / 96 - 0.5),
            )
        sound = _solve_depths(seen, known, depths)
        for k in range(3):
            said = ranges[picks[k]]
            sound &= depths[k] > 0 and not (depths[k] > RANGE_FACTOR * said or said > RANGE_FACTOR * depths[k])
        if not sound:
            continue
        _align(seen, known, depths, axes, T)
        score = _score(rays, points, tolerances, T)
        if score > best_score:
            best, best_score = T.copy(), score
            needed = MISS_LOG / math.log(1 - min(score / count, 0.9) ** 3)
    return best


@leaf
def _solve_depths(rays: Array, points: Array, depths: Array) -> bool:
    """P3P by Newton's method on the law of cosines. Of up to four solutions, it finds one near the given depths."""
    c0, c1, c2 = _dot(rays, 1, 2), _dot(rays, 0, 2), _dot(rays, 0, 1)
    s0, s1, s2 = _gap(points, 1, 2), _gap(points, 0, 2), _gap(points, 0, 1)
    x, y, z = depths[0], depths[1], depths[2]
    if min(s0, s1, s2) < 1e-10:
        return False
    for step in range(9):
        f0, f1 = y * y + z * z - 2 * c0 * y * z - s0, x * x + z * z - 2 * c1 * x * z - s1
        f2 = x * x + y * y - 2 * c2 * x * y - s2
        if abs(f0) + abs(f1) + abs(f2) < 1e-4 * (s0 + s1 + s2):
            depths[0], depths[1], depths[2] = x, y, z
            return True
        if step == 0:
            scale = math.sqrt((s0 + s1 + s2) / (s0 + s1 + s2 + f0 + f1 + f2))
            x, y, z = x * scale, y * scale, z * scale
            continue
        a, b, c, d, e, f = y - c0 * z, z - c0 * y, x - c1 * z, z - c1 * x, x - c2 * y, y - c2 * x
        half = 0.5 / (a * d * e + b * c * f)
        x -= half * (-d * f * f0 + b * f * f1 + a * d * f2)
        y -= half * (d * e * f0 - b * e * f1 + b * c * f2)
        z -= half * (c * f * f0 + a * e * f1 - a * c * f2)
    return False


@leaf
def _dot(rows: Array, i: int, j: int) -> float:
    return rows[i, 0] * rows[j, 0] + rows[i, 1] * rows[j, 1] + rows[i, 2] * rows[j, 2]  # type: ignore[no-any-return]


@leaf
def _gap(rows: Array, i: int, j: int) -> float:
    return _dot(rows, i, i) + _dot(rows, j, j) - 2 * _dot(rows, i, j)


@leaf
def _align(seen: Array, known: Array, depths: Array, axes: Array, T: Transform) -> None:
    """The transform that lays one triangle on the other."""
    for k in range(3):
        for axis in range(3):
            seen[k, axis] *= depths[k]
    _axes_of(seen, axes[0])
    _axes_of(known, axes[1])
    for i in range(3):
        T[i, 3] = known[0, i]
        for j in range(3):
            T[i, j] = axes[1, 0, i] * axes[0, 0, j] + axes[1, 1, i] * axes[0, 1, j] + axes[1, 2, i] * axes[0, 2, j]
            T[i, 3] -= T[i, j] * seen[0, j]


@leaf
def _axes_of(triangle: Array, axes: Array) -> None:
    for k in range(2):
        for i in range(3):
            axes[k, i] = triangle[k + 1, i] - triangle[0, i]
        overlap = _dot(axes, 0, 1) if k else 0.0
        for i in range(3):
            axes[k, i] -= overlap * axes[0, i]
        length = math.sqrt(_dot(axes, k, k))
        for i in range(3):
            axes[k, i] /= length
    for i in range(3):
        axes[2, i] = axes[0, i - 2] * axes[1, i - 1] - axes[0, i - 1] * axes[1, i - 2]


@leaf
def _score(rays: Array, points: Array, tolerances: Array, T: Transform) -> float:
    score = 0.0
    for k in range(rays.shape[1]):
        x, y, z = points[0, k] - T[0, 3], points[1, k] - T[1, 3], points[2, k] - T[2, 3]
        along = (
            rays[0, k] * (x * T[0, 0] + y * T[1, 0] + z * T[2, 0])
            + rays[1, k] * (x * T[0, 1] + y * T[1, 1] + z * T[2, 1])
            + rays[2, k] * (x * T[0, 2] + y * T[1, 2] + z * T[2, 2])
        )
        squared = x * x + y * y + z * z
        gain = 1 - (squared - along * abs(along)) / (squared * tolerances[k] ** 2)
        score += gain if gain > 0 else 0.0
    return score


@kernel
def linearized(T: Transform, rays: Array, points: Array, slack: Array, noise: Array) -> Array:
    """For each match, two rows: the derivative by shift and turn, and then the miss, all in sigmas.

    A point may be off by its `slack`, so a miss in that direction counts for less.
    """
    rows, v = np.empty((len(rays), 2, 7)), np.empty((5, 3))  # to the point, two axes across that, the ray, the slack
    for k in range(len(rays)):
        for i in range(3):
            v[0, i], v[4, i] = points[k, i] - T[i, 3], slack[k, i] + 1e-7 * T[i, 0]
            v[3, i] = T[i, 0] * rays[k, 0] + T[i, 1] * rays[k, 1] + T[i, 2] * rays[k, 2]
        distance = math.sqrt(_dot(v, 0, 0))
        along = _dot(v, 0, 4) / distance
        for i in range(3):
            v[0, i] /= distance
            v[1, i] = v[4, i] - along * v[0, i]
        loose = math.sqrt(_dot(v, 1, 1)) + 1e-30
        for i in range(3):
            v[1, i] /= loose
        for i in range(3):
            v[2, i] = v[0, i - 2] * v[1, i - 1] - v[0, i - 1] * v[1, i - 2]
        for axis in range(1, 3):
            weight = 1 / math.hypot(noise[k], loose / distance if axis == 1 else 0.0)
            for i in range(3):
                rows[k, axis - 1, i] = weight * v[axis, i] / distance
                rows[k, axis - 1, 3 + i] = weight * (v[3, i - 2] * v[axis, i - 1] - v[3, i - 1] * v[axis, i - 2])
            rows[k, axis - 1, 6] = weight * _dot(v, 3, axis) if _dot(v, 0, 3) > 0 else 1e3
    return rows
