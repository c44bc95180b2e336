"""Times the real nodes, over DDS, under a simulated robot in the warehouse: python benchmarks/live.py [SECONDS]

The robot scans at 10 Hz and publishes tf and /clock at 50 Hz. Run it on a machine that is otherwise idle.
"""

import os
import signal
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "test"))

import private_network

if not private_network.enter():  # before numpy starts its threads
    sys.exit("DDS needs a private network here: run as root, or allow unprivileged user namespaces.")

from dataclasses import replace
from functools import partial

import numpy as np
import psutil
from live_robot import DOCK, PACKING, LiveRobot, Ros
from mrl_ros_msgs.msg import Status
from rosgraph_msgs.msg import Clock
from tf2_msgs.msg import TFMessage

from mrl_ros.frames import SECOND
from mrl_ros.maps.nav2 import read_grid
from mrl_ros.messages.basics import stamp_ns, transform_from
from mrl_ros.nodes.convert import time_message
from mrl_ros.nodes.qos import TF
from mrl_ros.share import shared_file
from mrl_ros.sim.simulator import Simulator

MAP = shared_file("maps/warehouse.yaml")
LAYOUTS = {  # the executables, and whether they take the time from /clock
    "one process": (["suite"], False),
    "one process, use_sim_time": (["suite"], True),
    "five processes": (["map_server", "place_recognition", "matcher", "mcl", "pose_graph"], False),
}
PERIOD, TF_PER_SCAN = 0.1, 5
STARTS = 5


class TimedRobot(LiveRobot):
    def __init__(self, ros):
        super().__init__(ros, Simulator(read_grid(MAP), people=6, T_map_start=PACKING))
        self.latencies, self._sent_at, self._due = [], {}, 0.0
        self._clock = self.node.create_publisher(Clock, "/clock", 1)
        self.node.create_subscription(TFMessage, "/tf", self._on_tf, TF)

    def tick(self):
        """One scan period, in real time."""
        step = self.sim.step()
        self._due = max(self._due, time.perf_counter() - PERIOD / TF_PER_SCAN)
        for part in range(TF_PER_SCAN):
            now_ns = step.stamp_ns + round(part * PERIOD / TF_PER_SCAN * SECOND)
            self._clock.publish(Clock(clock=time_message(now_ns)))
            self.send_odometry(replace(step, stamp_ns=now_ns))
            if part == 0:
                self.last, self._sent_at[step.stamp_ns] = step, time.perf_counter()
                self.send_scans(step)
            self._due += PERIOD / TF_PER_SCAN
            while (left := self._due - time.perf_counter()) > 0:
                self.ros.executor.spin_once(left)

    def seconds_to_fix(self, start):
        """From calling `start` to a right `localized`."""
        began = time.perf_counter()
        start()
        while True:
            self.tick()
            status = self.status
            fresh = stamp_ns(status.header.stamp) == self.last.stamp_ns
            if fresh and status.status == Status.LOCALIZED and self.is_at(transform_from(status.pose.pose)):
                return time.perf_counter() - began
            if time.perf_counter() > began + 300:
                sys.exit(f"No fix: {status.reason}")

    def _on_tf(self, message):
        link = message.transforms[0]
        if link.header.frame_id == "map":
            self.latencies.append(time.perf_counter() - self._sent_at[stamp_ns(link.header.stamp) - SECOND])


def measure(ros, executables, use_sim_time, seconds):
    robot, running = TimedRobot(ros), {}

    def start(names=executables):
        for name in names:
            parameters = {"use_sim_time": use_sim_time, "initialize_at_saved_pose": False, "use_pose_graph": True}
            running[name] = ros.start(name, yaml_filename=MAP, **parameters)

    def interrupt():
        began = time.perf_counter()
        for process in running.values():
            os.kill(process.pid, signal.SIGINT)
        for process in running.values():
            process.wait()
        return time.perf_counter() - began

    robot.seconds_to_fix(start)  # fills the caches
    starts, stops = [], []
    for _ in range(STARTS):
        stops.append(interrupt())
        robot.sim.kidnap(PACKING)
        starts.append(robot.seconds_to_fix(start))
    yield "start to first fix, s (median, max)", f"{np.median(starts):.2f}, {max(starts):.2f}"
    yield "Ctrl-C, s (max)", f"{max(stops):.2f}"

    processes = [psutil.Process(process.pid) for process in running.values()]
    robot.latencies.clear()
    for process in processes:
        process.cpu_percent()
    for _ in range(round(seconds / PERIOD)):
        robot.tick()
    yield "CPU, % of a core", f"{sum(process.cpu_percent() for process in processes):.1f}"
    memory = [process.memory_full_info() for process in processes]
    yield "memory, MB (RSS, PSS)", f"{sum(m.rss for m in memory) / 1e6:.0f}, {sum(m.pss for m in memory) / 1e6:.0f}"
    yield "scans answered with tf", f"{len(robot.latencies)} of {round(seconds / PERIOD)}"
    latencies = 1000 * np.percentile(robot.latencies, [50, 99, 100])
    yield "scan to tf, ms (median, 99 %, max)", ", ".join(f"{value:.1f}" for value in latencies)

    for name in executables:
        robot.sim.kidnap(PACKING)
        robot.seconds_to_fix(lambda: None)
        os.kill(running[name].pid, signal.SIGKILL)
        running[name].wait()
        robot.sim.kidnap(DOCK)
        yield f"restart of {name} to fix, kidnapped meanwhile, s", f"{robot.seconds_to_fix(partial(start, [name])):.2f}"


def main():
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 30.0
    with TemporaryDirectory() as folder:
        os.environ["MRL_CACHE"] = folder
        for layout, (executables, use_sim_time) in LAYOUTS.items():
            with Ros(Path(folder)) as ros:
                print(layout)
                for name, value in measure(ros, executables, use_sim_time, seconds):
                    print(f"  {name}: {value}", flush=True)
                for process in ros.processes:
                    process.stop()
                ros.processes.clear()  # or their logs would be printed


if __name__ == "__main__":
    main()
