"""A pose graph and its solution, as plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from mrl_ros.geometry import Array, Transform
from mrl_ros.graph.twists import Space


@dataclass(frozen=True, eq=False)
class PoseGraph:
    poses: Transform  # N x 4 x 4; the lowest node of each component keeps its pose, and the rest are not read
    ends: Array  # M x 2: the first and the second node of each edge
    T_first_second: Transform  # M x 4 x 4
    information: Array  # M x 6 x 6 in ROS order, along the second node's axes
    trusted: Array  # M: odometry, which is never rejected. The other edges are loops
    planar: bool = False

    @cached_property
    def space(self) -> Space:
        return Space(self.planar)

    @cached_property
    def whitening(self) -> Array:
        """For each edge, the matrix that turns its error into standard deviations."""
        return np.linalg.cholesky(self.space.block(self.information)).swapaxes(1, 2)

    @cached_property
    def covariance(self) -> Array:
        return np.linalg.inv(self.space.block(self.information))

    @cached_property
    def lone(self) -> Array:
        """Marks the nodes that have no odometry, as one that stands for a map."""
        return np.isin(np.arange(len(self.poses)), self.ends[self.trusted], invert=True)

    def robots(self) -> Array:
        """For each node, the lowest node that odometry joins it to."""
        return self.components(self.trusted)

    def components(self, edges: Array) -> Array:
        """For each node, the lowest node that these edges join it to."""
        return lowest_joined(len(self.poses), self.ends[edges])

    def part(self, nodes: Array, edges: Array) -> "PoseGraph":
        """`nodes` ascend, and hold both ends of all `edges`."""
        ends = np.searchsorted(nodes, self.ends[edges])
        measured = self.T_first_second[edges], self.information[edges], self.trusted[edges]
        return PoseGraph(self.poses[nodes], ends, *measured, self.planar)


@dataclass(frozen=True, eq=False)
class Solution:
    poses: Transform
    accepted: Array  # M; true for all odometry
    component: Array  # N: the node that anchors each node. Poses of different components share no frame
    errors: Array  # M: squared Mahalanobis distances, infinite between components
    failures: tuple[str, ...] = ()  # what went wrong in components that keep their last good poses


def lowest_joined(count: int, links: Array) -> Array:
    """For each of `count` things, the lowest one that rows of `links` join it to."""
    _, labels = connected_components(coo_matrix((np.ones(len(links)), links.T), (count, count)), directed=False)
    return np.asarray(np.unique(labels, return_index=True)[1][labels])


def members(labels: Array) -> dict[int, Array]:
    """The ascending indices that hold each label."""
    order = np.argsort(labels, kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=False))
