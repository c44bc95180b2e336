"""Prepares and searches a simulated 600 x 200 m warehouse at 5 cm: python benchmarks/large_map.py

Each start is a new process that reads the YAML file, so the times include Python and its imports.
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mrl_ros.geometry import from_planar, separation
from mrl_ros.grid import FREE, OCCUPIED, UNKNOWN, Grid
from mrl_ros.localizer import Localizer
from mrl_ros.maps.nav2 import read_grid
from mrl_ros.maps.prepared import prepare_map
from mrl_ros.mcl.warm_up import warm_up
from mrl_ros.results import Status

CELLS_PER_METRE = 20


def draw(rng):
    """Rows of racks 5 m apart, with cross aisles, and pallets of random sizes on both sides."""
    cells = np.full((200 * CELLS_PER_METRE, 600 * CELLS_PER_METRE), OCCUPIED, np.int8)
    cells[2:-2, 2:-2] = FREE
    for row in range(100, len(cells) - 99, 100):
        for column in range(100, cells.shape[1] - 100, 30):
            if column % 900 < 800:
                below, above = rng.integers(2, 22, 2)
                cells[row - below : row + above, column : column + 28] = OCCUPIED
                cells[row - below + 1 : row + above - 1, column + 1 : column + 27] = UNKNOWN
    return Grid(cells, 1 / CELLS_PER_METRE, (0.0, 0.0, 0.0))


def start(path, launched):
    site = prepare_map(read_grid(path))
    prepared = time.time() - launched
    warm_up(site)
    print(f"prepared after {prepared:.1f} s, kernels loaded after {time.time() - launched:.1f} s")

    from mrl_ros.sim.laser import Laser

    rng, localizer, times, right, wrong = np.random.default_rng(1), Localizer(site), [], 0, 0
    for _ in range(100):
        truth = from_planar(rng.uniform(5, 595), 2.5 + 5 * rng.integers(40) + rng.uniform(-1, 1), rng.uniform(-3, 3))
        frame = Laser().scan(site.grid, truth, rng)
        began = time.perf_counter()
        belief = localizer.locate(frame)
        times.append(1000 * (time.perf_counter() - began))
        if belief.status is Status.LOCALIZED:
            metres = separation(belief.hypotheses[0].T_map_base, truth)[0]
            right, wrong = right + (metres <= 0.3), wrong + (metres > 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"  100 scans: median {np.median(times):.0f} ms, {right} right, {wrong} wrong; peak memory {peak:.0f} MB")


def main():
    from mrl_ros.sim.worlds import write_map

    with TemporaryDirectory() as folder:
        path = Path(folder, "large.yaml")
        write_map(path, draw(np.random.default_rng(0)))
        for name in ("first start", "second start"):
            print(f"{name}: ", end="", flush=True)
            command = [sys.executable, __file__, path, str(time.time())]
            subprocess.run(command, env=os.environ | {"MRL_CACHE": folder}, check=True)


if __name__ == "__main__":
    start(Path(sys.argv[1]), float(sys.argv[2])) if sys.argv[1:] else main()
