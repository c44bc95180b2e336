"""Solves a pose graph that may hold false loops, and robots that share no frame."""

import math

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.graph.kernels import Kernel
from mrl_ros.graph.merging import without_thin_links
from mrl_ros.graph.model import PoseGraph, Solution, members
from mrl_ros.graph.odometry import Odometry
from mrl_ros.graph.optimizer import Optimizer
from mrl_ros.graph.prediction import chi_squares
from mrl_ros.graph.screening import Screening
from mrl_ros.graph.twists import inverses

SOLVER_ERRORS = (RuntimeError, ValueError, ArithmeticError, np.linalg.LinAlgError)
RETHINK = 1.25  # a warm start is given up whenever the rejected loops have grown by this factor


def solve(graph: PoseGraph, kernel: Kernel = "gnc", *, earlier: Solution | None = None, min_loops: int = 3) -> Solution:
    """Two robots come to share a frame only through `min_loops` loops that agree, from different poses.

    `earlier` is the solution of this graph before more nodes and edges were appended, and saves time.
    """
    island = graph.components(np.ones(len(graph.ends), bool))
    poses, component = graph.poses.astype(float), np.arange(len(graph.poses))
    accepted, errors, failures = graph.trusted.copy(), np.full(len(graph.ends), np.inf), []
    nodes_of = members(island)
    for lowest, edges in members(island[graph.ends[:, 0]]).items():
        nodes = nodes_of[lowest]
        part = _Island(graph.part(nodes, edges), kernel, min_loops)
        try:
            if earlier is None:
                part.solve(poses[:0], accepted[:0])
            else:
                old_nodes, old_edges = nodes[nodes < len(earlier.poses)], edges[edges < len(earlier.accepted)]
                part.solve(earlier.poses[old_nodes], earlier.accepted[old_edges])
        except SOLVER_ERRORS as error:
            failures.append(next((line.strip() for line in str(error).splitlines() if line.strip()), repr(error)))
        anchor = part.graph.components(part.accepted)
        poses[nodes] = (poses[nodes] @ inverses(part.poses))[anchor] @ part.poses
        component[nodes], accepted[edges], errors[edges] = nodes[anchor], part.accepted, part.errors
    return Solution(poses, accepted, component, errors, tuple(failures))


class _Island:
    """Nodes that edges join, true or not. Whatever goes wrong, it holds the last good state."""

    def __init__(self, graph: PoseGraph, kernel: Kernel, min_loops: int) -> None:
        self.graph, self._kernel, self._min_loops = graph, kernel, min_loops
        self.poses, self.accepted, self.errors = graph.poses, graph.trusted, np.full(len(graph.ends), np.inf)

    def solve(self, known_poses: Transform, known_accepted: Array) -> None:
        graph, odometry, optimizer = self.graph, Odometry(self.graph), Optimizer(self.graph)
        self.poses = odometry.poses
        screening = Screening(graph, odometry, optimizer, self._min_loops)
        try:
            self._screen(screening, odometry, known_poses, known_accepted)
        finally:
            self.poses, self.accepted = screening.poses, without_thin_links(graph, screening.accepted, self._min_loops)
        self._optimize(optimizer, screening.gate)
        gates = np.where(self.accepted, screening.gate, screening.close_gate)
        fitting = without_thin_links(graph, graph.trusted | (self.errors < gates), self._min_loops)
        if (fitting != self.accepted).any():  # a loop that is reported as rejected must not pull at all
            self.accepted = fitting
            self._optimize(optimizer, screening.gate)

    def _optimize(self, optimizer: Optimizer, gate: float) -> None:
        self.poses = optimizer.robust(self.poses, self.accepted, self._kernel, gate)
        within = np.equal(*self.graph.components(self.accepted)[self.graph.ends].T)
        self.errors = np.where(within, chi_squares(self.graph, self.poses), np.inf)

    def _screen(self, screening: Screening, odometry: Odometry, known_poses: Transform, known_accepted: Array) -> None:
        trusted, known = self.graph.trusted, len(known_accepted)
        if (known_accepted & ~trusted[:known]).any():
            screening.run(odometry.extended(known_poses), np.concatenate([known_accepted, trusted[known:]]))
            # Loops that are in keep their rivals out. So when rivals gather, all must compete again from the start.
            rejected = ~screening.accepted
            new_run = ((rejected & (np.arange(len(trusted)) >= known))[~trusted] & (screening.runs.size > 1)).any()
            before, now = (int(math.log(1 + each.sum(), RETHINK)) for each in (~known_accepted, rejected))
            if now <= before and not new_run:
                return
        screening.run(odometry.poses, trusted.copy())
