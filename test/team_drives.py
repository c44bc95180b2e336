"""Short simulated drives that overlap, for the team's tests."""

from functools import cache

import numpy as np

from mrl_ros.geometry import inverse, separation
from mrl_ros.sim import worlds
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.simulator import Simulator

LASER = Robot(rate=3.0)
# Through the warehouse's open part, which looks like no other. Each of the three shares some 20 m with the first.
ROUTE = np.array([(3, 3.9, 0), (8, 4.6, 0), (19.8, 4.8, 0), (23, 6, 0), (23, 13.5, 0), (19.6, 14, 0), (19.6, 6, 0)])
ROUTES = ROUTE, ROUTE[1:], ROUTE[:0:-1]


@cache
def world(name="warehouse"):
    return getattr(worlds, name)()


def drive(route, robot=LASER, seed=1, site="warehouse"):
    simulator = Simulator(world(site), robot, seed=seed, people=2, start_ns=seed * 10**13)
    return list(simulator.follow(np.array(route, float)))


@cache
def laser_drive(number):
    return drive(ROUTES[number], seed=number + 1)


def readings(steps, *, odometry=True):
    return [(frame, step.T_odom_base if odometry else None) for step in steps for frame in step.frames]


def worst_error(trajectories, drives, T_true_found=None):
    """By default, the first pose of the first drive is held still."""
    truth = {step.stamp_ns: step.T_map_base for steps in drives for step in steps}
    poses = [pose for trajectory in trajectories for pose in trajectory]
    if T_true_found is None:
        T_true_found = truth[poses[0][0]] @ inverse(poses[0][1])
    return max(separation(T_true_found @ T, truth[stamp])[0] for stamp, T in poses)
