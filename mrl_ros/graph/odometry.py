"""Where odometry alone puts each robot, and how unsure it is between two of its poses."""

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import depth_first_order

from mrl_ros.geometry import Array, Transform
from mrl_ros.graph.model import PoseGraph
from mrl_ros.graph.twists import carried, inverses


class Odometry:
    """A walk along the trusted edges, robot after robot. Each robot starts at the origin."""

    def __init__(self, graph: PoseGraph) -> None:
        count, edges = len(graph.poses), np.flatnonzero(graph.trusted)
        self.robot = graph.robots()
        roots = np.unique(self.robot)
        links = np.vstack([graph.ends[edges], np.column_stack([np.full(len(roots), count), roots])])
        linked = coo_matrix((np.ones(len(links)), links.T), (count + 1, count + 1))
        order, parents = depth_first_order(linked, count, directed=False)
        self._order, self._parents = order[1:], parents[:-1]
        self.step = np.argsort(self._order)  # how far along the walk each node is

        first, second = graph.ends[edges].T
        forward, backward = edges[parents[second] == first], edges[parents[first] == second]
        self._T_parent_node = np.tile(np.eye(4), (count, 1, 1))
        self._T_parent_node[graph.ends[backward, 0]] = inverses(graph.T_first_second[backward])
        self._T_parent_node[graph.ends[forward, 1]] = graph.T_first_second[forward]
        self.poses = self.extended(np.zeros((0, 4, 4)))

        # As twists about the origin, the errors of successive steps simply add up.
        noise = np.zeros((count, graph.space.size, graph.space.size))
        for used, child in ((backward, 0), (forward, 1)):
            adjoints = graph.space.adjoints(self.poses[graph.ends[used, 1]])
            noise[self.step[graph.ends[used, child]]] = carried(graph.covariance[used], adjoints)
        self._drift = np.cumsum(noise, axis=0)

    def extended(self, known: Transform) -> Transform:
        """The poses of all nodes, given those of the lowest ones."""
        poses: Transform = np.concatenate([known, self._T_parent_node[len(known) :]])
        new = self._order[(self._order >= len(known)) & (self._parents[self._order] < len(poses))]
        for node, parent in zip(new.tolist(), self._parents[new].tolist(), strict=True):
            poses[node] = poses[parent].dot(poses[node])
        return poses

    def covariances(self, nodes: Array, others: Array) -> Array:
        """Of the motions between nodes of one robot, as twists about its origin."""
        steps = self.step[nodes], self.step[others]
        return np.asarray(self._drift[np.maximum(*steps)] - self._drift[np.minimum(*steps)])
