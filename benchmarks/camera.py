"""What the camera costs, and how it bears a missing odometry and a kidnapping: python benchmarks/camera.py TRIAL...

See trial_folder.py for the layout. Times are CPU time on one thread. benchmarks/trials.py measures the accuracy.
"""

import resource
import sys
import time
from bisect import bisect_right
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from trial_folder import Answers, milliseconds
from trials import GRACE_MS, map_of

from mrl_ros.frames import SECOND
from mrl_ros.localizer import Localizer
from mrl_ros.maps.prepared import Map
from mrl_ros.maps.sources import read_map
from mrl_ros.mcl.warm_up import warm_up
from mrl_ros.messages.bags import Bag
from mrl_ros.messages.playback import Playback
from mrl_ros.report.score import pose_error
from mrl_ros.results import Status
from mrl_ros.settings import Settings
from mrl_ros.stored import VISUAL


def readings(path):
    with Bag(path) as bag:
        return list(Playback(bag, Settings(), sensors=["camera"]))


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), 1000 * (time.process_time() - start)


def locating(site, trial):
    """Also returns the frames that were found, and those from other buildings."""
    answers, localizer = Answers(trial / "locate"), Localizer(site)
    inside_ms, outside_ms, found, foreign = [], [], [], []
    for frame in (reading.frame for reading in readings(trial / "locate")):
        belief, ms = timed(localizer.locate, frame)
        outside = milliseconds(frame.stamp_ns) in answers.outside
        (outside_ms if outside else inside_ms).append(ms)
        if outside or belief.status is Status.LOCALIZED:
            (foreign if outside else found).append(frame)
    print(f"  no prior: {np.median(inside_ms):.0f} ms on the map, {np.median(outside_ms):.0f} ms off it")
    return found, foreign


def driving(site, trial, odometry):
    answers, localizer, times, right, wrong = Answers(trial / "run"), Localizer(site), [], [], []
    for reading in readings(trial / "run"):
        belief, ms = timed(localizer.track, reading.frame, reading.T_odom_base if odometry else None)
        stamp, localized = milliseconds(reading.frame.stamp_ns), belief.status is Status.LOCALIZED
        if stamp - answers.legs[bisect_right(answers.legs, stamp) - 1] >= GRACE_MS:
            error = np.array(pose_error(belief.hypotheses[0].T_map_base, answers.poses[stamp])) if localized else np.nan
            right.append(np.all(error <= np.array(answers.right)))
            wrong.append(np.any(error > np.array(answers.wrong)))
            times.append(ms)
    name = "with odometry" if odometry else "without odometry"
    print(f"  {name}: {np.median(times):.0f} ms, right {sum(right)} of {len(right)}, wrong {sum(wrong)}")


def carried_off(site, found, foreign):
    """A parked robot is carried to another building, so no rival place can give the kidnapping away."""
    believed = 0
    for here, elsewhere in zip(found, foreign, strict=False):
        localizer = Localizer(site)
        for k, frame in enumerate([here] * 2 + [elsewhere] * 3):
            belief = localizer.track(replace(frame, stamp_ns=k * SECOND // 2), np.eye(4))
        believed += belief.status is Status.LOCALIZED
    print(f"  carried off the map: {believed} of {min(len(found), len(foreign))} still localized a second later")


def main(trial):
    with TemporaryDirectory() as folder:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        site = Map(read_map(map_of(trial, Path(folder), [])))
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        arrays = site.stored.layers[VISUAL].arrays
        size = f"{sum(array.nbytes for array in arrays.values()) / 1e6:.1f} MB"
        contents = f"{len(arrays['keyframe_poses'])} keyframes, {len(arrays['points'])} landmarks"
        print(f"{trial.name}: built in {seconds:.1f} s, {size}, {contents}")
        warm_up(site, ["camera"])
        found, foreign = locating(site, trial)
        for odometry in (True, False):
            driving(site, trial, odometry)
        carried_off(site, found, foreign)


if __name__ == "__main__":
    for word in sys.argv[1:]:
        main(Path(word))
