"""Simulated drives in a Lanelet2 map: python benchmarks/lanes.py [MAP.osm] [--plain] [--gnss METRES] [--bag FOLDER]

Without a map, a hilly avenue is drawn. Every drive starts with no pose, on a random lane.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mrl_ros.geometry import inverse, to_planar
from mrl_ros.localizer import Localizer
from mrl_ros.maps.prepared import Map
from mrl_ros.maps.sources import read_map
from mrl_ros.mcl.warm_up import warm_up
from mrl_ros.results import Status
from mrl_ros.sim.recording import write_bag
from mrl_ros.sim.road import Car, drive, random_route
from mrl_ros.sim.road_camera import RoadCamera
from mrl_ros.sim.road_map import Avenue
from mrl_ros.sim.robot import Robot
from mrl_ros.stored import LANES

SHORTEST, LONGEST = 100, 400  # metres
HALF_A_LANE, SAME_WAY = 1.5, 0.5  # metres and radians from the true path
NEARBY = 50  # frames
WRONG_METRES, WRONG_RADIANS = 1.0, np.radians(15)


def steps(stored, car, seed):
    rng = np.random.default_rng(seed)
    return drive(stored, random_route(stored.layers[LANES], rng, SHORTEST, LONGEST), car, rng)


def run(site, car, seed):
    """A row for each frame: localized, in the right lane, the errors ahead, left and in yaw, and milliseconds."""
    localizer, beliefs, truth, seconds = Localizer(site), [], [], []
    for step in steps(site.stored, car, seed):
        start = time.process_time()
        beliefs.append(localizer.track(step.frames[0], step.T_odom_base))
        seconds.append(time.process_time() - start)
        truth.append(step.T_map_base)
    rows = []
    for number, belief in enumerate(beliefs):
        error, in_lane = np.full(3, np.inf), False
        if belief.hypotheses:
            T_map_base = belief.hypotheses[0].T_map_base
            path = truth[max(number - NEARBY, 0) : number + NEARBY]
            offsets = np.abs(to_planar(np.array([inverse(T) for T in path]) @ T_map_base))
            _, aside, turn = offsets[np.hypot(offsets[:, 0], offsets[:, 1]).argmin()]
            error, in_lane = offsets[min(number, NEARBY)], aside < HALF_A_LANE and turn < SAME_WAY
        rows.append([belief.status is Status.LOCALIZED, in_lane, *error, 1000 * seconds[number]])
    return np.array(rows)


def summary(rows):
    def spread(values, unit):
        return "{:.2f}/{:.2f} {}".format(*np.percentile(values, (50, 95)), unit) if len(values) else "-"

    sure, guessed = rows[rows[:, 0] > 0], rows[np.isfinite(rows[:, 2])]
    wrong = (np.hypot(sure[:, 2], sure[:, 3]) > WRONG_METRES) | (sure[:, 4] > WRONG_RADIANS)
    return (
        f"{len(rows)} frames, best guess in lane {rows[:, 1].mean():.1%}, along {spread(guessed[:, 2], 'm')}; "
        f"localized {len(sure) / len(rows):.1%}: in lane {sure[:, 1].sum():.0f} of {len(sure)}, wrong {wrong.sum()}, "
        f"across {spread(sure[:, 3], 'm')}, along {spread(sure[:, 2], 'm')}; "
        f"{rows[:, 5].mean():.1f} ms, {spread(rows[:, 5], 'ms')}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("map", nargs="?", type=Path)
    parser.add_argument("--seeds", nargs=2, type=int, default=(80, 89), metavar=("FIRST", "LAST"))
    parser.add_argument("--plain", action="store_true", help="grey images in place of labels")
    parser.add_argument("--gnss", type=float, default=Car.gnss_metres, help="how far off it is")
    parser.add_argument("--bag", type=Path, help="write the first drive here for `mrl replay`, and stop")
    given = parser.parse_args()
    with TemporaryDirectory() as folder:
        Avenue(hills=2).write(drawn := Path(folder, "avenue.osm"))
        site = Map(read_map(given.map or drawn))
    camera = RoadCamera(topic="camera/image_raw", plain=True) if given.plain else RoadCamera()
    car = Car(camera, gnss_metres=given.gnss)
    if given.bag:
        write_bag(given.bag, Robot.carrying(camera), steps(site.stored, car, given.seeds[0]))
        return
    warm_up(site, site.stand_ins if given.plain else site.sensors)
    drives = []
    for seed in range(given.seeds[0], given.seeds[1] + 1):
        drives.append(run(site, car, seed))
        print(f"seed {seed}: {summary(drives[-1])}", flush=True)
    print(f"All, simulated (median/95th percentile): {summary(np.concatenate(drives))}")


if __name__ == "__main__":
    main()
