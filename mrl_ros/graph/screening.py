"""Decides which loops enter the graph, so that false ones never fill in its factorization.

It grows the graph from the odometry in rounds. Each round judges every loop, taken or not, against all the others that
are taken. The surest go in first and sharpen the predictions for the rest, and a loop that later ones refute goes out.
"""

from dataclasses import dataclass

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.graph.consistency import Claims, Neighbours, Runs, disagreements
from mrl_ros.graph.merging import Merger
from mrl_ros.graph.model import PoseGraph
from mrl_ros.graph.odometry import Odometry
from mrl_ros.graph.optimizer import Optimizer
from mrl_ros.graph.prediction import Prediction, predict
from mrl_ros.graph.verdicts import judge, with_decoys

MOST_ROUNDS = 40
MOST_CROSS_CHECKED = 100  # of the loops that enter together, those that would move the graph the most
LONG_RUN = 50  # loops; such a run has several pieces that vouch for each other anyway, and enters whole
KEPT_ODDS = -1.0
SECOND_THOUGHTS = 3.0  # the log odds that a loop needs more for each time it went out, so that no two take turns
MARGIN = 4.0  # on the learned scale of variances, when loops are held against each other
FEW = 0.05  # of the loops that are in; if no more come or go, and none is news, the next stage need not wait
LOOSE = 1e3  # times its own variance; a loop predicted no better than that is news


@dataclass(frozen=True)
class Stage:
    least_odds: float
    wary: bool
    whole_runs: bool  # until then one loop speaks for its piece of a run, whose members would vouch for each other


STAGES = (Stage(3.0, True, False), Stage(0.0, True, False), Stage(0.0, False, False), Stage(0.0, False, True))


class Screening:
    """`poses` and `accepted` are always the last good state."""

    def __init__(self, graph: PoseGraph, odometry: Odometry, optimizer: Optimizer, min_loops: int) -> None:
        self._graph, self._optimizer, self._min_loops = graph, optimizer, min_loops
        self._loops = np.flatnonzero(~graph.trusted)
        self._baited = with_decoys(graph) if len(self._loops) else graph
        self._neighbours = Neighbours(graph, odometry, self._loops)
        self.poses, self.accepted, self.scale = odometry.poses, graph.trusted.copy(), 1.0
        self._expulsions = np.zeros(len(self._loops))

    @property
    def runs(self) -> Runs:
        return self._neighbours.runs(self._gate)

    @property
    def _gate(self) -> float:
        return self._graph.space.gate * min(MARGIN * self.scale, max(self.scale, 1.0))

    def run(self, poses: Transform, accepted: Array) -> None:
        """From this start."""
        self.poses, self.accepted = poses, accepted
        self._expulsions[:] = 0
        stage = 0
        for _ in range(MOST_ROUNDS if len(self._loops) else 0):
            stage, accepted, poses = self._round(stage)
            if stage == len(STAGES):
                self.poses, self.accepted = poses, accepted
                break
            self.poses, self.accepted = self._optimizer.improved(poses, accepted), accepted

    def _round(self, stage: int) -> tuple[int, Array, Transform]:
        """Goes on from this stage to the first that changes anything."""
        graph, loops, runs = self._graph, self._loops, self.runs
        component, taken = graph.components(self.accepted), self.accepted[loops]
        in_use = np.pad(self.accepted, (0, len(self._baited.ends) - len(graph.ends)))
        prediction = predict(self._baited, self.poses, in_use, np.unique(component))
        within = np.equal(*component[graph.ends[loops]].T)
        order = np.lexsort((-runs.partners, ~taken))
        voters = _first_of_each(order[within[order]], runs.piece)
        verdicts = judge(self._baited, prediction, runs.size, voters)
        self.scale = verdicts.scale

        looseness = np.einsum("nii->n", prediction.covariance[: len(loops)])
        refuted = taken & (verdicts.odds < KEPT_ODDS) & (looseness < 1e11)
        self._expulsions += refuted
        handicap = np.where(within & ~taken, SECOND_THOUGHTS * self._expulsions, np.inf)
        accepted, poses = self.accepted.copy(), self.poses.copy()
        accepted[loops[refuted]] = False
        order = order[self._expulsions[order] < 2]
        merger = Merger(graph, poses, prediction.draws, graph.space.gate * max(self.scale, 1.0), self._min_loops)
        accepted[merger.merge(component, loops[order], runs.piece[order])] = True

        while stage < len(STAGES):
            odds = (verdicts.wary_odds if STAGES[stage].wary else verdicts.odds) - handicap
            entering = np.flatnonzero(odds > STAGES[stage].least_odds)
            entering = entering[np.argsort(-odds[entering], kind="stable")]
            if not STAGES[stage].whole_runs:
                speakers = _first_of_each(entering[~np.isin(runs.piece[entering], runs.piece[taken])], runs.piece)
                entering = entering[np.isin(entering, speakers) | (runs.size[entering] > LONG_RUN)]
            accepted[loops[self._agreeing(entering, looseness, prediction, component)]] = True
            changed = (accepted != self.accepted)[loops]
            if (changed & ((looseness > LOOSE) | ~within)).any() or changed.sum() > FEW * taken.sum():
                break
            stage += 1
        return stage, accepted, poses

    def _agreeing(self, entering: Array, looseness: Array, prediction: Prediction, component: Array) -> Array:
        """Of loops that each fit the graph but not each other, the likelier goes in. They come best first."""
        loosest = np.argsort(-looseness[entering], kind="stable")[:MOST_CROSS_CHECKED]
        checked = entering[np.sort(loosest[looseness[entering[loosest]] > LOOSE])]
        claims = Claims.of(self._graph, self.poses, self._loops[checked], np.arange(len(self.poses)))
        conflicts = disagreements(self._graph, claims, self.poses, prediction.draws) > self._gate
        conflicts &= component[claims.near][:, None] == component[claims.near]
        waits = np.zeros(len(checked), bool)
        for index in range(len(checked)):
            if not waits[index]:
                waits |= conflicts[index]
        return np.setdiff1d(entering, checked[waits])


def _first_of_each(indices: Array, labels: Array) -> Array:
    return np.asarray(indices[np.sort(np.unique(labels[indices], return_index=True)[1])])
