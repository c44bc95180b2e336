"""When robots that share no frame may be put into one. Nothing predicts the first loops between them."""

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.graph.consistency import Claims, disagreements, heaviest_clique
from mrl_ros.graph.model import PoseGraph, lowest_joined, members

MOST_PIECES = 120  # that are held against each other for one pair of components
MAJORITY = 2  # the loops that agree must be more than this many times their strongest rivals
RIVALRY = 10.0  # gates; loops that disagree by less may be true as well, where the odometry is worse than stated


class Merger:
    """Joins components along a spanning forest, the best connected pairs first. It moves `poses` in place."""

    def __init__(self, graph: PoseGraph, poses: Transform, draws: Array, gate: float, min_loops: int) -> None:
        self._graph, self._poses, self._draws, self._gate, self._min_loops = graph, poses, draws, gate, min_loops

    def merge(self, component: Array, loops: Array, pieces: Array) -> Array:
        """Returns the loops to take in. Within each of the `pieces` of runs, the best loop comes first."""
        pairs = np.sort(component[self._graph.ends[loops]], axis=1)
        apart = np.flatnonzero(pairs[:, 0] != pairs[:, 1])
        joined, taken = component.copy(), [np.zeros(0, int)]
        for among in sorted(members(pairs[apart] @ (len(component), 1)).values(), key=len, reverse=True):
            near, far = joined[pairs[apart[among[0]]]]
            if near != far and len(agreed := self._agreed(component, loops[apart[among]], pieces[apart[among]])):
                correction = Claims.of(self._graph, self._poses, agreed[:1], component).corrections[0]
                self._poses[joined == far] = correction @ self._poses[joined == far]
                joined[joined == far] = near
                taken.append(agreed)
        return np.concatenate(taken)

    def _agreed(self, component: Array, loops: Array, pieces: Array) -> Array:
        """One loop for each piece in the winning set, or none if no set wins."""
        if len(loops) < self._min_loops:
            return loops[:0]
        groups = sorted((loops[among] for among in members(pieces).values()), key=len, reverse=True)[:MOST_PIECES]
        speakers = np.array([group[0] for group in groups])
        weights = np.array([self._witnesses(component, group) for group in groups], float)
        claims = Claims.of(self._graph, self._poses, speakers, component)
        table = disagreements(self._graph, claims, self._poses, self._draws)
        best = heaviest_clique(table < self._gate, weights)
        against = np.flatnonzero(table[best].max(axis=0) > RIVALRY * self._gate)
        rivals = against[heaviest_clique(table[np.ix_(against, against)] < self._gate, weights[against])]
        enough = self._witnesses(component, np.concatenate([groups[index] for index in best])) >= self._min_loops
        return speakers[best] if enough and weights[best].sum() > MAJORITY * weights[rivals].sum() else loops[:0]

    def _witnesses(self, component: Array, loops: Array) -> int:
        """Loops from one pose are one observation, however often it is matched."""
        nodes = np.unique(self._graph.ends[loops])
        on_one_side = int((component[nodes] == component[nodes[0]]).sum())
        return min(on_one_side, len(nodes) - on_one_side)


def without_thin_links(graph: PoseGraph, accepted: Array, min_loops: int) -> Array:
    """Takes back the loops between robots that, after all rejections, hang together by too few."""
    group = graph.robots()
    while True:
        pairs = np.sort(group[graph.ends], axis=1)
        apart = accepted & (pairs[:, 0] != pairs[:, 1])
        linked, counts = np.unique(pairs[apart], axis=0, return_counts=True)
        if not (counts >= min_loops).any():
            return np.asarray(accepted & ~apart)
        group = lowest_joined(len(group), linked[counts >= min_loops])[group]
