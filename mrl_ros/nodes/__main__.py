"""python -m mrl_ros.nodes EXECUTABLE [--ros-args ...]"""

import sys

from mrl_ros.nodes.main import EXECUTABLES, run

if len(sys.argv) < 2 or sys.argv[1] not in EXECUTABLES:
    sys.exit(f"Name what to run: {', '.join(EXECUTABLES)}.")
run(sys.argv[1], sys.argv[2:])
