from dataclasses import replace

import numpy as np
import pytest
from driving import Drive, is_right

from mrl_ros.geometry import from_planar, from_row
from mrl_ros.sim.lidar import Lidar
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.worlds import warehouse

UPSIDE_DOWN, TILTED = (0.2, 0, 0.9, 1, 0, 0, 0), (0.2, 0.1, 0.3, 0, np.sin(0.06), 0, np.cos(0.06))


@pytest.mark.parametrize("mounting", [None, UPSIDE_DOWN, TILTED])
def test_a_3d_lidar_localizes_in_a_2d_grid(mounting):
    lidar = Lidar() if mounting is None else replace(Lidar(), T_base_sensor=from_row(mounting))
    drive = Drive(warehouse(), from_planar(26, 4.5, 1.0), robot=Robot.carrying(lidar), people=3, seed=2)
    assert (drive.site.sensors, drive.site.stand_ins) == (("laser",), ("lidar",))
    assert all(is_right(*each) for each in drive.run(4)[5:])
