"""Pose graphs through the whole `mrl graph optimize` command, and the online back-end over hours.

python benchmarks/graphs.py trials TRIAL...           folders with graph.g2o and its reference, graph.tum
python benchmarks/graphs.py tunnels FOLDER OUT.png    Kimera-Multi's robot*.csv.gz
python benchmarks/graphs.py online [HOURS]            a simulated drive in SE(3) at 10 Hz, with GNSS and late fixes
"""

import csv
import gzip
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.graph.backend import Backend
from mrl_ros.graph.easing import Easing
from mrl_ros.graph.g2o import ROBOT_SHIFT, read_g2o
from mrl_ros.graph.settings import GraphSettings
from mrl_ros.graph.solver import solve
from mrl_ros.results import Position


def aligned_error(reference, estimate):
    """The root mean square distance after the best rigid alignment."""
    reference, estimate = reference - reference.mean(axis=0), estimate - estimate.mean(axis=0)
    left, _, right = np.linalg.svd(estimate.T @ reference)
    turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return np.sqrt(np.square(estimate @ turn - reference).sum(axis=1).mean())


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def trials(*folders):
    print("| Trial | Loops | Rejected | Error, m | CPU, s |\n|---|---|---|---|---|")
    for folder in map(Path, folders):
        with tempfile.TemporaryDirectory() as scratch:
            output, before = Path(scratch, "solved.g2o"), children_seconds()
            command = [sys.executable, "-m", "mrl_ros.cli", "graph", "optimize", folder / "graph.g2o", "-o", output]
            rejected = subprocess.run(command, check=True, capture_output=True, text=True).stdout.count("Rejected ")
            seconds, solved = children_seconds() - before, read_g2o([output]).graph
        error = aligned_error(np.loadtxt(folder / "graph.tum")[:, 1:4], solved.poses[:, :3, 3])
        print(f"| {folder.name} | {(~solved.trusted).sum() + rejected} | {rejected} | {error:.3f} | {seconds:.2f} |")


def tunnels_as_g2o(source, target):
    """`kappa` is the concentration of a Langevin distribution, which is half the information of the angle."""
    with gzip.open(source, "rt") as rows, target.open("w") as lines:
        for row in csv.DictReader(rows):
            keys = [
                (ord("a") + int(row[f"robot_{end}"]) << ROBOT_SHIFT) + int(row[f"pose_{end}"]) for end in ("src", "dst")
            ]
            pose = [row[name] for name in ("tx", "ty", "tz", "qx", "qy", "qz", "qw")]
            information = np.diag([float(row["tau"])] * 3 + [2 * float(row["kappa"])] * 3)
            print("EDGE_SE3:QUAT", *keys, *pose, *information[np.triu_indices(6)], file=lines)
    return target


def tunnels(folder, picture):
    from mrl_ros.report.graph import draw_graph

    with tempfile.TemporaryDirectory() as scratch:
        sources = sorted(Path(folder).glob("robot*.csv.gz"))
        graph = read_g2o([tunnels_as_g2o(each, Path(scratch, f"{each.stem}.g2o")) for each in sources]).graph
    began = time.process_time()
    solution = solve(graph)
    print(
        f"{len(graph.poses)} poses of {len(set(graph.robots()))} robots, solved in {time.process_time() - began:.1f} s"
    )
    print(f"Components: {len(set(solution.component))}")
    between = np.not_equal(*graph.robots()[graph.ends].T)
    for name, loops in (("All", ~graph.trusted), ("Between robots", between)):
        print(f"{name}: {loops.sum()} loops, {100 * (~solution.accepted[loops]).mean():.1f} % rejected")
    # The graph is in a camera's axes, so it is turned to lie flat.
    positions, flat = solution.poses[:, :3, 3], np.eye(4)
    axes = np.linalg.svd(positions - positions.mean(axis=0), full_matrices=False)[2]
    flat[:3, :3] = axes[0], axes[1], np.cross(axes[0], axes[1])
    draw_graph(graph, replace(solution, poses=flat @ solution.poses)).save(picture, optimize=True)


def online(hours="8"):
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))
    from graph_helpers import Filtered

    print("| Hour | Mean, ms | Median | 99th percentile | Most | Memory, MB |\n|---|---|---|---|---|---|")
    robot, backend, easing, times = Filtered(planar=False), Backend(GraphSettings()), Easing(), np.zeros(11 * 3600)
    recent = deque(maxlen=4)
    for hour in range(1, int(hours) + 1):
        for index in range(len(times)):
            if index % 11 == 10:  # once a second, another sensor's frame that is 0.3 s late
                belief = replace(recent[0], frame_id="late")
            else:
                gnss = Position(robot.count * SECOND // 10, robot.truth[:3, 3], np.eye(3), np.zeros(3))
                recent.append(belief := robot.step(position=gnss))
            began = time.thread_time()
            easing.eased(backend.process(belief), backend.settings.smoothing_time)
            times[index] = 1000 * (time.thread_time() - began)
        figures = " | ".join(f"{each:.2f}" for each in (times.mean(), *np.percentile(times, [50, 99, 100])))
        print(f"| {hour} | {figures} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.1f} |", flush=True)
    print(f"Failures of the solver: {backend.failures}")


if __name__ == "__main__":
    {"trials": trials, "tunnels": tunnels, "online": online}[sys.argv[1]](*sys.argv[2:])
