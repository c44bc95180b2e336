"""How many raw scans of a simulated 64-ring LiDAR reach the real nodes at 10 Hz.

python benchmarks/large_messages.py [--profile]      With --profile, the driver has config/large_messages.xml.
"""

import os
import sys
import time
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))

SCANS, PERIOD_NS = 150, 100_000_000


def measure(folder, qos):
    import numpy as np
    from diagnostic_msgs.msg import DiagnosticArray
    from live_robot import LiveRobot, Ros
    from mrl_ros_msgs.msg import Status
    from sensor_msgs.msg import PointCloud2

    from mrl_ros.nodes.transport import PROFILE, allow_large_messages
    from mrl_ros.sim.lidar import Lidar
    from mrl_ros.sim.robot import Robot
    from mrl_ros.sim.simulator import Simulator
    from mrl_ros.sim.worlds import warehouse

    if "--profile" in sys.argv:
        allow_large_messages()
    with Ros(folder) as ros:
        robot = LiveRobot(ros, Simulator(warehouse(), Robot.carrying(Lidar(rings=64, columns=2048)), seed=40))
        robot.publishers["points"] = robot.node.create_publisher(PointCloud2, "points", qos)
        os.environ.pop(PROFILE, None)  # the nodes go without
        ros.start("suite", yaml_filename=folder / "map", initialize_at_saved_pose=False)
        reports = robot.listen(DiagnosticArray, "/diagnostics")
        step = robot.connect(searched=False).last

        def counts():
            ros.idle(1.0)
            reports.clear()
            values = ros.until(lambda: reports)[0].status[1].values
            return np.array([int(each.value) for each in values if each.key in ("received", "dropped")])

        before, start = counts(), time.monotonic()
        robot.statuses.clear()
        for number in range(SCANS):
            stamp = step.stamp_ns + PERIOD_NS
            step = replace(step, stamp_ns=stamp, frames=(replace(step.frames[0], stamp_ns=stamp),))
            robot.send_odometry(step)
            robot.send_scans(step)
            ros.idle(start + (number + 1) * PERIOD_NS / 1e9 - time.monotonic())
        received, dropped = counts() - before
        tracked = sum(status.event == Status.EVENT_FRAME for status in robot.statuses)
    return f"{len(step.frames[0].points)} points: of {SCANS}, {received} arrived, {dropped} outrun, {tracked} tracked"


def main():
    if not import_module("private_network").enter():  # before numpy starts its threads
        sys.exit("DDS needs a private network here: run as root, or allow unprivileged user namespaces.")
    from mrl_ros.maps.folder import write_map
    from mrl_ros.nodes.qos import RELIABLE, SENSOR
    from mrl_ros.sim import survey, worlds
    from mrl_ros.stored import CLOUD, StoredMap, point_layer

    with TemporaryDirectory() as name:
        write_map(Path(name, "map"), StoredMap({CLOUD: point_layer(survey.cloud(worlds.warehouse()))}))
        results = {"reliable": measure(Path(name), RELIABLE), "best-effort": measure(Path(name), SENSOR)}
    for driver, result in results.items():
        print(f"A {driver} driver, {result}")


if __name__ == "__main__":
    main()
