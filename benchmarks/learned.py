"""A learned map's best guesses, localized or not: python benchmarks/learned.py MAP TRIAL

MAP is built from the trial's `mapping` bag. For comparison, the last line takes the pose of the mapping image that
retrieval ranks first. Times are CPU time on one thread.
"""

import sys
from pathlib import Path

import numpy as np
from camera import timed
from trial_folder import Answers, milliseconds

from mrl_ros.api import Localizer, Status, load_map, read_bag
from mrl_ros.camera.retrieval.building import build_places
from mrl_ros.camera.retrieval.images import shrunk
from mrl_ros.camera.retrieval.places import Places
from mrl_ros.mcl.warm_up import warm_up
from mrl_ros.report.score import pose_error
from mrl_ros.stored import POSE_REGRESSION, BuildOptions


def posed(site, bag):
    """Each reading with its true pose, or None for one from another building."""
    poses = Answers(bag).poses
    return [(each, poses.get(milliseconds(each.frame.stamp_ns))) for each in read_bag(bag, site)]


def show(label, pairs):
    errors = np.array([pose_error(T, truth) for T, truth in pairs]) * (100, 1)
    (metres, degrees), means = np.median(errors, axis=0), errors.mean(axis=0)
    print(f"{label}: median {metres:.1f} cm, {degrees:.1f} deg; mean {means[0]:.1f} cm, {means[1]:.1f} deg", flush=True)


def retrieved(mapping, queries):
    stored = build_places([shrunk(reading.frame.image) for reading, _ in mapping], BuildOptions(), None)
    places = Places(stored, Places.prepare(stored))
    for reading, truth in queries:
        yield mapping[places.search(places.describe(reading.frame.image), 1, None)[0][0]][1], truth


def localized(label, readings, answer, limits):
    results = [(*timed(answer, reading), truth) for reading, truth in readings]
    inside = [(belief, truth) for belief, _, truth in results if truth is not None]
    show(label, [(belief.hypotheses[0].T_map_base, truth) for belief, truth in inside if belief.hypotheses])
    said = [(belief.hypotheses[0].T_map_base, T) for belief, _, T in results if belief.status is Status.LOCALIZED]
    errors = np.reshape([pose_error(T, truth) for T, truth in said if truth is not None], (-1, 2))
    right, wrong = (errors <= limits.right).all(axis=1).sum(), (errors > limits.wrong).any(axis=1).sum()
    print(f"  of {len(inside)}: localized {len(errors)}, right {right}, wrong {wrong}", end="")
    print(f"; outside accepted {len(said) - len(errors)} of {len(results) - len(inside)}", end="")
    print(f"; {np.median([ms for _, ms, _ in results]):.0f} ms", flush=True)


def main(map_path, trial):
    site, limits = load_map(map_path), Answers(trial / "locate")
    warm_up(site)
    alone, run, localizer = posed(site, trial / "locate"), posed(site, trial / "run"), Localizer(site)
    localized("each image alone", alone, lambda reading: localizer.locate(reading.frame), limits)
    localized("along a drive", run, lambda reading: localizer.track(*reading), limits)
    if POSE_REGRESSION in site.stored.layers:
        views = ((site.view(reading.frame), truth) for reading, truth in run)
        show("the LSTM alone", [(view.in_sequence.T_map_base, truth) for view, truth in views])
        inside = [(reading, truth) for reading, truth in alone if truth is not None]
        show("retrieval", retrieved(posed(site, trial / "mapping"), inside))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
