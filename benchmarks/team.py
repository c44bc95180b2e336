"""Maps recordings together without poses: python benchmarks/team.py TRIAL... [--strangers]

A trial is a folder of bags robot0, robot1, ..., each with its reference poses beside it in robotN.tum. With
--strangers the trials are of different buildings, and all their bags are given to one run, which must keep them apart.
"""

import argparse
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from trial_folder import milliseconds

from mrl_ros.frames import SECOND
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.intake import Reading
from mrl_ros.messages.playback import Playback
from mrl_ros.messages.trajectory import read_trajectory, write_trajectory
from mrl_ros.settings import Settings
from mrl_ros.team.mapping import map_together


class Recording:
    def __init__(self, bag):
        self.bag = bag

    def __iter__(self):
        return (outcome for outcome in Playback(self.bag, Settings()) if isinstance(outcome, Reading))


def bags_of(trial):
    return [path.with_suffix("") for path in sorted(trial.glob("robot*.tum"))]


def by_millisecond(stamped):
    return {milliseconds(stamp_ns): T for stamp_ns, T in stamped}


def reference(bag):
    return by_millisecond(read_trajectory(bag.with_suffix(".tum")))


def offline_path(bag):
    """Where the poses are left, for team_network.py."""
    return bag.with_name(f"offline_{bag.name}.tum")


def mapped(bags):
    with ExitStack() as opened:
        return map_together([Recording(opened.enter_context(Bag(path))) for path in bags])


def aligned_error(pairs):
    """Root mean square distance between pairs of poses, after one rigid alignment of them all."""
    true, found = (np.array([T[:3, 3] for T in poses]) for poses in zip(*pairs, strict=True))
    return Rotation.align_vectors(true - true.mean(axis=0), found - found.mean(axis=0))[1] / np.sqrt(len(true))


def together(trial):
    bags, began = bags_of(trial), time.process_time()
    mapping = mapped(bags)
    cpu, graph, accepted = time.process_time() - began, mapping.graph, mapping.solution.accepted
    for bag, trajectory in zip(bags, mapping.trajectories, strict=True):
        write_trajectory(offline_path(bag), trajectory)
    pairs = []
    for bag, trajectory in zip(bags, map(by_millisecond, mapping.trajectories), strict=True):
        pairs += [(T, trajectory[stamp]) for stamp, T in reference(bag).items() if stamp in trajectory]
    seconds = sum(poses[-1][0] - poses[0][0] for poses in mapping.trajectories if poses) / SECOND
    print(
        f"{trial.name}: {len(bags) - len(mapping.unjoined)} of {len(bags)} joined, error {aligned_error(pairs):.3f} m,",
        f"{(accepted & ~graph.trusted).sum()} loops and {(~accepted).sum()} rejected,",
        f"{cpu:.1f} s of CPU, {seconds / cpu:.0f} times real time",
        flush=True,
    )


def strangers(trials):
    bags = [bag for trial in trials for bag in bags_of(trial)]
    mapping = mapped(bags)
    building = np.array([trials.index(bags[key.track].parent) for key in mapping.keys])
    groups = [set(building[mapping.solution.component == group]) for group in set(mapping.solution.component)]
    merged = sum(len(buildings) > 1 for buildings in groups)
    print(f"{len(bags)} robots from {len(trials)} buildings: {len(groups)} groups, of which {merged} mix buildings")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="+", type=Path)
    parser.add_argument("--strangers", action="store_true")
    arguments = parser.parse_args()
    if arguments.strangers:
        strangers(arguments.trials)
    else:
        for folder in arguments.trials:
            together(folder)
