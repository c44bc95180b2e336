"""How traffic and CPU grow with a simulated team: python benchmarks/team_growth.py [--sensor laser] [ROBOTS...]

The robots follow the warehouse's tour, with the real classes and a radio in one process. Traffic counts a copy of each
packet for each receiver, and an estimate of its headers; team_network.py measures on the wire.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
from team import aligned_error

from mrl_ros.sim.camera import stereo
from mrl_ros.sim.demo_robots import TEAM_ROBOTS
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.team import Fleet, patrols
from mrl_ros.sim.worlds import warehouse
from mrl_ros.team.member import Member

ROBOTS = TEAM_ROBOTS | {"stereo": Robot.carrying(*stereo())}
RATES = {"laser": 5.0}  # frames a second; the others get 2, as they are slow to simulate
SECONDS, SETTLING, PEOPLE = 100.0, 30.0, 4


def run(kind, count, seed):
    robot, rng = replace(ROBOTS[kind], rate=RATES.get(kind, 2.0)), np.random.default_rng(seed)
    fleet = Fleet([Member(f"robot{n}", "camera" if kind == "stereo" else kind, rng) for n in range(count)])
    truth, cpu = {}, 0.0
    for steps in zip(*patrols(warehouse(), robot, count, SECONDS, seed, PEOPLE), strict=True):
        truth |= {(each.track, step.stamp_ns): step.T_map_base for each, step in zip(fleet.members, steps, strict=True)}
        began = time.process_time()
        fleet.drive(1 / robot.rate, steps)
        cpu += time.process_time() - began
    fleet.rest(SETTLING)
    member = max(fleet.members, key=lambda each: len(each.company()))
    pairs = [(truth[key.track, member.log.patches[key].stamp_ns], T) for key, T in member.joined().items()]
    sent = sum(each.exchange.outbox.spent for each in fleet.members) / sum(step.travelled for step in steps)
    print(
        f"{count} {kind} robots: {len(member.company()) + 1} in one frame, error {aligned_error(pairs):.3f} m;",
        f"each sends {sent:.0f} B a metre and takes {100 * cpu / count / SECONDS:.1f} % of a core",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", nargs="*", type=int, default=[2, 3, 5, 10, 20])
    parser.add_argument("--sensor", choices=ROBOTS, default="laser")
    parser.add_argument("--seed", type=int, default=40)
    arguments = parser.parse_args()
    for size in arguments.robots:
        run(arguments.sensor, size, arguments.seed)
