"""The `pose_graph` node in the suite. Its share in every other behaviour is in test_nodes.py and test_faults.py."""

import os
import signal
from dataclasses import replace

import numpy as np
import pytest
from live_robot import PACKING, LiveRobot
from mrl_ros_msgs.msg import Fix, Status
from pymap3d import enu2geodetic
from rcl_interfaces.srv import GetParameters
from sensor_msgs.msg import NavSatFix

from mrl_ros.geometry import from_planar, separation
from mrl_ros.maps.folder import write_map
from mrl_ros.messages.basics import transform_from
from mrl_ros.nodes.convert import header
from mrl_ros.sim.simulator import Simulator
from mrl_ros.sim.worlds import room
from mrl_ros.stored import Datum, StoredMap, grid_layer

pytestmark = pytest.mark.dds


def test_gnss_holds_a_blind_robot_whose_wheels_slip(ros, warehouse, tmp_path):
    write_map(tmp_path / "site", StoredMap({"grid": grid_layer(warehouse)}, Datum(49.0, 8.4)))
    ros.start("suite", yaml_filename=tmp_path / "site")
    robot = LiveRobot(ros, Simulator(warehouse, T_map_start=PACKING))
    receiver = robot.publisher(NavSatFix, "fix")
    robot.connect().find_itself()

    def blind_step(with_gnss):
        robot.sim.T_odom_base = robot.sim.T_odom_base @ from_planar(0.007, 0, 0)
        step = robot.step()
        if with_gnss:
            latitude, longitude, _ = map(float, enu2geodetic(*step.T_map_base[:3, 3], 49.0, 8.4, 0.0))
            exact = {"position_covariance": 0.02**2 * np.eye(3).ravel(), "position_covariance_type": 3}
            fix = NavSatFix(header=header(step.stamp_ns, "base_link"), latitude=latitude, longitude=longitude, **exact)
            fix.status.status = 0
            receiver.publish(fix)
        robot.send_odometry(step)
        robot.send_scans(replace(step, frames=[replace(each, ranges=each.ranges * np.nan) for each in step.frames]))
        status = robot.answer(step)
        assert status.coasting
        return separation(transform_from(status.pose.pose), step.T_map_base)[0]

    assert [blind_step(with_gnss=False) for _ in range(30)][-1] > 0.1
    assert [blind_step(with_gnss=True) for _ in range(15)][-1] < 0.07


def test_a_pose_graph_that_hangs_stops_the_heartbeat_though_a_recorder_listens(ros, warehouse, warehouse_path):
    names = "map_server", "place_recognition", "matcher", "mcl", "pose_graph"
    *_, pose_graph = [ros.start(name, yaml_filename=warehouse_path, use_pose_graph=True) for name in names]
    robot = LiveRobot(ros, Simulator(warehouse, T_map_start=PACKING))
    robot.listen(Fix, "mrl/fix")
    robot.connect().find_itself()

    def drive_until_ok_is(wanted):
        ros.until(lambda: robot.send() and not ros.idle(0.1) and robot.beats[-1].data == wanted, 15)

    drive_until_ok_is(True)
    os.kill(pose_graph.pid, signal.SIGSTOP)
    try:
        drive_until_ok_is(False)
    finally:
        os.kill(pose_graph.pid, signal.SIGCONT)
    drive_until_ok_is(True)


def test_parameters_hold_under_either_nodes_name(ros, tmp_path):
    write_map(tmp_path / "room", StoredMap({"grid": grid_layer(grid := room(8, 5))}))
    (tmp_path / "robot.yaml").write_text(
        "mcl: {ros__parameters: {global_frame_id: site, publish_best_guess: true, robust_kernel: huber}}\n"
        "pose_graph: {ros__parameters: {transform_tolerance: 0.25, odom_frame_id: wheels}}\n"
    )
    ros.start("suite", "--params-file", tmp_path / "robot.yaml", yaml_filename=tmp_path / "room")
    robot = LiveRobot(ros, Simulator(grid, T_map_start=from_planar(2, 2, 0)))
    robot.odom = "wheels"
    status = robot.connect().drive(3)
    assert status.status == Status.AMBIGUOUS
    link = robot.newest_transform("site", tolerance=0.25)
    assert link.child_frame_id == "wheels"
    assert transform_from(link.transform) @ robot.last.T_odom_base == pytest.approx(
        transform_from(status.pose.pose), abs=0.03
    )
    (kernel,) = robot.call(GetParameters, "pose_graph/get_parameters", names=["robust_kernel"]).values
    assert kernel.string_value == "huber"
