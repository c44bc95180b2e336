"""Pairwise consistency (PCM): two loops agree if the cycle through both of them closes."""

from dataclasses import dataclass

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.graph.model import PoseGraph, lowest_joined
from mrl_ros.graph.odometry import Odometry
from mrl_ros.graph.twists import carried, inverses, squared_distances

REACH = 24  # steps of odometry within which the ends of two loops are neighbours
NEIGHBOURS = 2  # how many of those each loop is held against, in each of two sweeps
CLIQUE_STARTS = 8


@dataclass(frozen=True, eq=False)
class Claims:
    """What each loop says: how its far end, and all around it, should move to meet its near end."""

    near: Array
    far: Array
    corrections: Transform
    covariances: Array  # of the loop's own error, as a twist about the origin

    @classmethod
    def of(cls, graph: PoseGraph, poses: Transform, loops: Array, rank: Array) -> "Claims":
        """The near end is the one of lower `rank`."""
        first, second = graph.ends[loops].T
        turned = rank[first] > rank[second]
        claimed = poses[first] @ graph.T_first_second[loops]
        corrections = claimed @ inverses(poses[second])
        corrections[turned], claimed[turned] = inverses(corrections[turned]), poses[second[turned]]
        covariances = carried(graph.covariance[loops], graph.space.adjoints(claimed))
        return cls(np.where(turned, second, first), np.where(turned, first, second), corrections, covariances)

    def disagreement(self, graph: PoseGraph, a: Array, b: Array, between: Array) -> Array:
        """The chi-squares of the cycles through loops `a` and `b`, given the covariances of the rest of each cycle."""
        errors = graph.space.twists(self.corrections[a] @ inverses(self.corrections)[b])
        return squared_distances(errors, between + self.covariances[a] + self.covariances[b])


@dataclass(frozen=True, eq=False)
class Runs:
    """Loops that agree with their neighbours stand or fall together, and one can speak for the others."""

    size: Array  # for each loop, how many are in its run
    piece: Array  # its stretch of that run, as a number that no other stretch has
    partners: Array  # how many neighbours agree with it


class Neighbours:
    """Holds each loop against those that join nearly the same poses, by way of the odometry."""

    def __init__(self, graph: PoseGraph, odometry: Odometry, loops: Array) -> None:
        claims = Claims.of(graph, odometry.poses, loops, odometry.step)
        self._near = odometry.step[claims.near]
        a, b = _close_pairs(self._near, odometry.step[claims.far]).T
        robots = odometry.robot[claims.near] * len(odometry.robot) + odometry.robot[claims.far]
        a, b = a[robots[a] == robots[b]], b[robots[a] == robots[b]]
        far = carried(odometry.covariances(claims.far[a], claims.far[b]), graph.space.adjoints(claims.corrections[a]))
        self._disagreement = claims.disagreement(
            graph, a, b, odometry.covariances(claims.near[a], claims.near[b]) + far
        )
        self._pairs = np.column_stack([a, b])

    def runs(self, gate: float) -> Runs:
        count, agreeing = len(self._near), self._pairs[self._disagreement < gate]
        run = lowest_joined(count, agreeing)
        start = np.full(count, self._near.max(initial=0))
        np.minimum.at(start, run, self._near)
        piece = np.unique(run + count * ((self._near - start[run]) // REACH), return_inverse=True)[1]
        return Runs(np.bincount(run)[run], piece, np.bincount(agreeing.ravel(), minlength=count))


def disagreements(graph: PoseGraph, claims: Claims, poses: Transform, draws: Array) -> Array:
    """Of every loop with every other, by way of the graph so far. `draws` are samples of its poses' errors."""
    adjoints, count = graph.space.adjoints, len(claims.near)
    far = adjoints(claims.corrections @ poses[claims.far]) @ draws[claims.far]
    errors = adjoints(poses[claims.near]) @ draws[claims.near] - far
    a, b = np.triu_indices(count, 1)
    cycles = errors[a] - errors[b]
    table = np.zeros((count, count))
    table[a, b] = table[b, a] = claims.disagreement(graph, a, b, cycles @ cycles.swapaxes(1, 2))
    return table


def heaviest_clique(agree: Array, weights: Array) -> Array:
    """Indices that all agree with each other and weigh much. Greedy, from the most promising starts."""
    best = np.zeros(0, int)
    for start in np.argsort(-(agree @ weights), kind="stable")[:CLIQUE_STARTS].tolist():
        clique, others = [start], np.flatnonzero(agree[start])
        while len(others := others[others != clique[-1]]):
            clique.append(others[np.argmax(agree[np.ix_(others, others)] @ weights[others])])
            others = others[agree[clique[-1], others]]
        if weights[clique].sum() > weights[best].sum():
            best = np.array(clique)
    return best


def _close_pairs(near: Array, far: Array) -> Array:
    """Rows of two loops that are neighbours at both ends. Their number grows only in step with the loops'."""
    codes = []
    for offset in (0, REACH):
        order = np.lexsort((near, far, (near + offset) // (2 * REACH)))
        for gap in range(1, NEIGHBOURS + 1):
            a, b = order[:-gap], order[gap:]
            close = (abs(near[a] - near[b]) <= REACH) & (abs(far[a] - far[b]) <= REACH)
            codes.append((np.minimum(a, b) * len(near) + np.maximum(a, b))[close])
    return np.column_stack(np.divmod(np.unique(np.concatenate(codes)), max(len(near), 1)))
