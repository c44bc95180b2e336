"""Rough poses on the lanes of an area: every metre of lane, at several offsets and headings, against a raster."""

import math

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.jit import kernel, leaf
from mrl_ros.lanes import strokes as stroke
from mrl_ros.lanes.classes import KERB, LANE
from mrl_ros.lanes.index import CLASS, COS, LENGTH, OTHER_LEVEL, SIN, SLOPE, X, Y, Z
from mrl_ros.lanes.sight import Sight

CELL = 0.4
DIRECTIONS = 8  # a cell has a bit for each class and direction
STROKES, RANGE = 40, 20.0  # the nearest are used, as pitch moves the others too far
OFFSETS = np.arange(-2.0, 2.1, 0.4)  # from the middle of the lane
TURNS = np.radians(np.arange(-15.0, 16, 3))  # from its direction
STRETCH, SAME_LANE, SAME_HEADING = 4.0, 0.9, 0.2  # a pose stands for those within these metres and radians
TURNED = 0.5  # of a full score, for each radian
CENTRAL = 0.02  # settles a tie for the middle of the area
MAX_POSES = 40


def search(pieces: Array, sight: Sight, centre: Array, radius: float) -> Array:
    """Rows of x, y, z and yaw, best first."""
    ranges = np.hypot(sight.strokes[:, stroke.AHEAD], sight.strokes[:, stroke.LEFT])
    order = np.argsort(ranges)[: max(np.count_nonzero(ranges < RANGE), STROKES // 2)]
    strokes = sight.strokes[order[:: 1 + len(order) // (STROKES + 1)]]
    strokes[:, :2] += sight.camera[:2]
    strokes[:, stroke.WEIGHT] /= strokes[:, stroke.WEIGHT].sum()
    reach = radius + np.abs(strokes[:, :2]).sum(axis=1).max() + 8
    close = pieces[np.abs(pieces[:, X] - centre[0]) < reach]
    close = close[np.abs(close[:, Y] - centre[1]) < reach]
    close[:, :2] -= centre - reach
    raster = np.zeros((math.ceil(2 * reach / CELL),) * 2, np.int32)
    _draw(close[close[:, CLASS] <= KERB], raster)
    off_centre = np.hypot(close[:, X] - reach, close[:, Y] - reach)
    poses = _scored(close[(close[:, CLASS] == LANE) & (off_centre < radius)], strokes, raster)
    poses[:, 4] -= CENTRAL * np.hypot(poses[:, 0] - reach, poses[:, 1] - reach) / radius
    poses[:, :2] += centre - reach
    best = poses[np.argsort(-poses[:, 4])]
    return best[_distinct(best, strokes[:, stroke.AHEAD] @ strokes[:, stroke.WEIGHT]), :4]


@leaf
def _bit(kind: float, direction: float) -> int:
    return 1 << ((int(kind) - 1) * DIRECTIONS + math.floor(direction / math.pi * DIRECTIONS) % DIRECTIONS)


@kernel
def _draw(pieces: Array, raster: Array) -> None:
    """Two cells wide, and with the two nearest directions."""
    for row in range(len(pieces)):
        cos, sin, kind = pieces[row, COS], pieces[row, SIN], pieces[row, CLASS]
        direction, half = math.atan2(sin, cos), math.pi / DIRECTIONS / 2
        bits = _bit(kind, direction - half) | _bit(kind, direction + half)
        for step in range(int(pieces[row, LENGTH] / CELL) + 2):
            i, j = int(pieces[row, X] / CELL + step * cos - 0.5), int(pieces[row, Y] / CELL + step * sin - 0.5)
            if min(i, j) >= 0 and max(i, j) < len(raster) - 1:
                for corner in range(4):
                    raster[i + corner // 2, j + corner % 2] |= bits


@kernel
def _scored(lanes: Array, strokes: Array, raster: Array) -> Array:
    """Rows of x, y, z, yaw and score: the best heading for each metre and offset."""
    poses, count = np.zeros((4 * len(lanes) * len(OFFSETS), 5)), 0
    scores, directions = np.empty(len(OFFSETS)), np.empty(len(strokes))
    for k in range(len(strokes)):
        directions[k] = math.atan2(strokes[k, stroke.SIN], strokes[k, stroke.COS])
    for row in range(len(lanes)):
        along_x, along_y, steps = lanes[row, COS], lanes[row, SIN], max(round(lanes[row, LENGTH]), 1)
        for step in range(steps):
            metres = step * lanes[row, LENGTH] / steps
            x, y = lanes[row, X] + metres * along_x, lanes[row, Y] + metres * along_y
            for turn in TURNS:
                yaw = math.atan2(along_y, along_x) + turn
                cos, sin = math.cos(yaw), math.sin(yaw)
                for side in range(len(OFFSETS)):
                    scores[side] = 1.0 - TURNED * abs(turn)
                for k in range(len(strokes)):
                    u, v, weight = strokes[k, stroke.AHEAD], strokes[k, stroke.LEFT], strokes[k, stroke.WEIGHT]
                    bit = _bit(strokes[k, stroke.KIND], yaw + directions[k])
                    i, j = (x + cos * u - sin * v) / CELL, (y + sin * u + cos * v) / CELL
                    for side in range(len(OFFSETS)):
                        cells = OFFSETS[side] / CELL
                        hit = raster[np.uint32(i - cells * along_y), np.uint32(j + cells * along_x)] & bit
                        scores[side] += weight * (hit != 0)
                for side in range(len(OFFSETS)):
                    pose = count + side
                    if scores[side] > poses[pose, 4]:
                        poses[pose, 0], poses[pose, 1] = x - OFFSETS[side] * along_y, y + OFFSETS[side] * along_x
                        poses[pose, 2] = lanes[row, Z] + metres * lanes[row, SLOPE]
                        poses[pose, 3], poses[pose, 4] = yaw, scores[side]
            count += len(OFFSETS)
    return poses[:count]


@kernel
def _distinct(poses: Array, lever: float) -> Array:
    """Poses that put the strokes, `lever` metres ahead, on the same lines would be aligned to the same place."""
    kept, count = np.empty(MAX_POSES, np.int64), 0
    for k in range(len(poses)):
        cos, sin, new = math.cos(poses[k, 3]), math.sin(poses[k, 3]), True
        for other in kept[:count]:
            dx, dy = poses[other, 0] - poses[k, 0], poses[other, 1] - poses[k, 1]
            if abs(dx * cos + dy * sin) < STRETCH and abs(poses[other, 2] - poses[k, 2]) < OTHER_LEVEL:
                aside, turn = dy * cos - dx * sin, (poses[other, 3] - poses[k, 3] + math.pi) % math.tau - math.pi
                new &= abs(turn) > SAME_HEADING or min(abs(aside), abs(aside + lever * turn)) > SAME_LANE
        if new:
            kept[count], count = k, count + 1
            if count == MAX_POSES:
                break
    return kept[:count]
