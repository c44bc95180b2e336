"""One scan to rough poses: places that look right, aligned with the coarse field and sifted."""

import math
from dataclasses import dataclass

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.lidar.align import align, distinct
from mrl_ros.lidar.places import Recognizer, poses_at
from mrl_ros.lidar.registration import SAME_CELLS, SAME_RADIANS, Target, ranked, sift
from mrl_ros.lidar.scan import Scan

ALL_ROUND = 0.6  # the share of the horizon from which a scan's own place is always among the first
FEWEST, MOST = 10, 128
APART_CELLS, APART_RADIANS = 2.5, 0.2  # poses that will not slide into each other
POOR_SHARE, CLEAR_LEAD, RIVAL_RANK = 0.62, 0.08, 4
_SIDESTEPS = np.array([(2, 0), (-2, 0), (0, 2), (0, -2)])  # coarse cells


@dataclass(frozen=True, eq=False)
class Site:
    """A prepared cloud. All but `origin` is about that origin."""

    origin: Array
    target: Target
    places: Transform
    recognizer: Recognizer


def search(site: Site, scan: Scan, among: Array | None) -> Transform:
    """Poses of the scan's level frame. `among` are the numbers of the places to consider."""
    poses = _sifted(site, scan, among)
    # Along a street the fit has small hollows, and the best pose may have come to rest one beside the deepest.
    beside = np.repeat(poses[:1], len(_SIDESTEPS), axis=0)
    beside[:, :2, 3] += _SIDESTEPS[: len(beside)] * site.target.coarse.size
    beside = sift(site.target.coarse, scan.points[:128], beside, steps=5, width=0.5, keep=(1, 2))
    return np.vstack([poses, beside])


def _sifted(site: Site, scan: Scan, among: Array | None) -> Transform:
    coarse, poses, shares = site.target.coarse, np.empty((0, 4, 4)), np.empty(0)
    for earlier_rounds, (places, headings) in enumerate(site.recognizer.recognize(scan, among)):
        fresh = poses_at(site.places[places], headings, scan)
        fresh = sift(coarse, scan.points[:64], fresh, steps=4, width=0.8, keep=(32, len(fresh) // 4 + 20))
        fresh, more = ranked(coarse, scan.points[:128], fresh, steps=2, width=0.5, keep=(2 * FEWEST, MOST))
        # From a badly tilted start, even the true place needs more steps than all the others can be given.
        more[:RIVAL_RANK] = align(coarse, scan.points[:128], fresh[:RIVAL_RANK], 8, 0.5)[0]
        poses, shares = np.vstack([poses, fresh]), np.append(shares, more)
        best = distinct(poses, np.argsort(-shares), SAME_CELLS * coarse.size, SAME_RADIANS, MOST)
        poses, shares = poses[best], shares[best]
        apart = distinct(poses, np.arange(len(poses)), APART_CELLS * coarse.size, APART_RADIANS, FEWEST)
        if len(apart) > RIVAL_RANK and (earlier_rounds or _all_round(scan)):
            if shares[0] < POOR_SHARE:
                return poses.take(apart[: RIVAL_RANK + 1], axis=0)
            if shares[0] > shares[apart[RIVAL_RANK]] + CLEAR_LEAD:  # if many fit alike, there are more of their kind
                return poses.take(np.union1d(apart, np.arange(RIVAL_RANK)), axis=0)
    return poses


def _all_round(scan: Scan) -> bool:
    x, y, _ = scan.points[:300].T
    sectors = np.bincount((np.arctan2(y, x) * (23.99 / math.tau) + 12).astype(int), minlength=24)
    return bool(np.mean(sectors > 0) > ALL_ROUND)
