"""Compiles the kernels, or loads them from disk, so that the first frame need not."""

import numpy as np

from mrl_ros.maps.prepared import Map
from mrl_ros.mcl.motion import odometry_motion
from mrl_ros.mcl.particles import Particles


def warm_up(site: Map) -> None:
    still = odometry_motion(np.eye(4))
    still.same_places(still.T[None])
    particles = Particles(still, np.random.default_rng(0))
    particles.move(still)
    for layer in site.layers.values():
        view = layer.view(layer.sample_frame())
        view.match(view.search(None)[:1], 1)
        view.motion_since(view, still.T)
        particles.resample(view.log_likelihood(particles.poses), still)
