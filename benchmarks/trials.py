"""Runs `mrl` on trials and sums the figures: python benchmarks/trials.py locate|run TRIAL...

See trial_folder.py for the layout. In `run`, the first second after each kidnapping is not counted. Where there
is a `mapping` bag, the map is built from it, unless --bare asks for map.pcd. Other options go to `mrl`.
"""

import subprocess
import sys
from bisect import bisect_right
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from trial_folder import Answers, milliseconds

from mrl_ros.report.score import pose_error, reliability
from mrl_ros.report.table import read_csv
from mrl_ros.results import Status

GRACE_MS = 1000


def mrl(*arguments):
    subprocess.run([sys.executable, "-m", "mrl_ros.cli", *arguments], check=True, stdout=subprocess.DEVNULL)


def map_of(trial, scratch, options):
    if "--bare" in options or not (trial / "mapping").exists():
        return trial / ("map.pcd" if "--bare" in options else "map.yaml")
    building = [option for option in options if option.startswith("--method")]
    mrl("map", "build", trial / "mapping", "--poses", trial / "mapping.tum", "-o", scratch / "map", *building)
    return scratch / "map"


def rows_of(trial, task, options):
    with TemporaryDirectory() as folder:
        table, command = Path(folder, "table.csv"), "locate" if task == "locate" else "replay"
        running = [option for option in options if not option.startswith(("--bare", "--method"))]
        mrl(command, map_of(trial, Path(folder), options), trial / task, "-o", table, *running)
        return read_csv(table)


def main(task, trials, options):
    counts, errors, times, guesses = Counter(), [], [], []
    for trial in trials:
        answers, found = Answers(trial / task), set()
        for row in rows_of(trial, task, options):
            stamp, localized = milliseconds(row.stamp_ns), int(row.status is Status.LOCALIZED)
            times.append(row.ms)
            if stamp in answers.outside:
                counts.update({"outside": 1, "outside accepted": localized})
                guesses.append((row.confidence, False))
            if stamp not in answers.poses:
                continue
            error = np.array(pose_error(row.T_map_base, answers.poses[stamp]))
            near, far = int((error <= answers.right).all()), int((error > answers.wrong).any())
            leg = answers.legs[bisect_right(answers.legs, stamp) - 1]
            found |= {leg} if localized and near else set()
            if task == "locate" or stamp - leg >= GRACE_MS:
                counts.update({"frames": 1, "best": near, "right": localized and near, "wrong": localized and far})
                errors += [error[0]] if localized and not far else []
                guesses.append((row.confidence, near))
        counts.update({"legs": len(answers.legs), "legs found": len(found)})

    print(f"{counts['frames']} frames", end="")
    for name in ("best", "right", "wrong"):
        print(f", {name} {counts[name]} ({100 * counts[name] / counts['frames']:.2f} %)", end="")
    part, whole = ("outside accepted", "outside") if task == "locate" else ("legs found", "legs")
    print(f", {part} {counts[part]} of {counts[whole]}", end="")
    print(f", median error {100 * np.median(errors):.1f} cm, median {np.median(times):.2f} ms")
    for band in reliability(*map(np.array, zip(*guesses, strict=True))):
        print(f"  {band.low} to {band.high}: {band.frames} frames, said {band.confidence:.3f}, right {band.right:.3f}")


if __name__ == "__main__":
    words = sys.argv[2:]
    main(sys.argv[1], [Path(word) for word in words if word[0] != "-"], [word for word in words if word[0] == "-"])
