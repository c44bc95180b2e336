"""The odds that each loop is true, from a mixture that is fitted to the graph at hand.

A true loop misses its prediction by its covariance times some scale, since files state their noise too high or too low
by orders of magnitude. A false one misses as widely as a decoy: a real loop's measurement between two random poses.
How common each scale is, and how many runs of each length are false, is learned by expectation maximization.
"""

from dataclasses import dataclass

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.graph.model import PoseGraph
from mrl_ros.graph.prediction import Prediction

SCALES = 4.0 ** np.arange(-6, 4)  # of variances
SCALE_PRIOR = np.where(SCALES == 1, 4.0, np.where(SCALES <= 4, 0.1, 0.01))  # in loops
ROUNDS = 12
LONGEST = 5  # runs are classed by the log2 of their size, up to this
DECOYS = 600
BROADER = 10.0  # times a loop's own variance: the least by which a false one misses, as along a flat floor's normal
LEAST_LUCK = 4.0  # the evidence that a false loop may have by chance, however the decoys fare
MOST = 0.8
WIDEST_MISS = 2.0  # gates; however few loops are false, a miss beyond this is not noise


@dataclass(frozen=True, eq=False)
class Verdicts:
    odds: Array  # logarithmic
    wary_odds: Array  # no higher, and positive only for loops that stand out from the decoys
    scale: float  # times the stated variances covers most true loops


def with_decoys(graph: PoseGraph) -> PoseGraph:
    """They are the last edges, and each stays within one robot."""
    rng, robot = np.random.default_rng(0), graph.robots()
    shuffles = [np.lexsort((rng.random(len(robot)), robot)) for _ in range(2 + DECOYS // len(robot))]
    pairs = np.column_stack([np.concatenate(shuffles[:-1]), np.concatenate(shuffles[1:])])
    pairs = rng.permutation(pairs[pairs[:, 0] != pairs[:, 1]])[:DECOYS]
    edges = np.concatenate([np.arange(len(graph.ends)), rng.choice(np.flatnonzero(~graph.trusted), len(pairs))])
    measured = graph.T_first_second[edges], graph.information[edges], graph.trusted[edges]
    return PoseGraph(graph.poses, np.vstack([graph.ends, pairs]), *measured, graph.planar)


def judge(graph: PoseGraph, prediction: Prediction, run_sizes: Array, voters: Array, gate: float) -> Verdicts:
    """Of the loops of a graph with decoys. Only `voters` shape the mixture, so that a run does not count many times."""
    count, own = len(run_sizes), graph.covariance[~graph.trusted]
    scatter = np.square(prediction.errors[count:]).sum(axis=0) / max(len(own) - count, 1)
    false_volume = np.log(scatter + BROADER * np.einsum("nii->ni", own)).sum(axis=1)
    sharpness = false_volume - np.linalg.slogdet(prediction.covariance @ own)[1]
    logs = (sharpness[:, None] - graph.space.size * np.log(SCALES) - prediction.surprise[:, None] / SCALES) / 2
    ratios = np.exp(np.clip(logs, -200, 200))  # of each loop's likelihood at each scale to that if it is false

    classes = np.minimum(np.log2(run_sizes).round().astype(int), LONGEST)
    shares, class_odds = _fitted(ratios[voters], classes[voters])
    scale = float(SCALES[np.searchsorted(np.cumsum(shares), MOST)])
    plausible = prediction.surprise < WIDEST_MISS * gate
    evidence, of_decoys = np.split(np.where(plausible, np.log(ratios @ shares), -np.inf), [count])
    luck = np.sort([*of_decoys, LEAST_LUCK, LEAST_LUCK])[-2]  # the very best may happen to be true
    odds = evidence + np.log(class_odds[classes])
    return Verdicts(odds, np.minimum(odds, evidence - luck + 2 * np.log(run_sizes)), scale)


def _fitted(ratios: Array, classes: Array) -> tuple[Array, Array]:
    """The share of each scale among true loops, and the odds that a loop of each class is true."""
    hoped = 1.0 + np.arange(LONGEST + 1)  # with nothing else to go by, longer runs are likelier
    shares, class_odds = SCALE_PRIOR / SCALE_PRIOR.sum(), hoped
    for _ in range(ROUNDS):
        odds = class_odds[classes] * (ratios @ shares)
        counts = shares * ((class_odds[classes] / (1 + odds)) @ ratios) + SCALE_PRIOR
        shares = counts / counts.sum()
        true, false = (np.bincount(classes, part / (1 + odds), LONGEST + 1) for part in (odds, 1.0))
        class_odds = (true + hoped) / (false + 1)
    return shares, class_odds
