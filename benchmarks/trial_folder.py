"""A trial: a folder with map.yaml or the bag `mapping`, and the bags `locate` and `run`, with their answers.

BAG.tum holds the reference poses. BAG.json lists the stamps of scans from other buildings (`outside`), and those at
which the robot was carried somewhere else (`legs`). It also holds the metres and degrees for `right` and `wrong`.
"""

import json
from pathlib import Path

from mrl_ros.messages.trajectory import read_trajectory

MILLISECOND = 1_000_000


def milliseconds(stamp_ns):
    return round(stamp_ns / MILLISECOND)


class Answers:
    def __init__(self, bag: Path):
        facts = json.loads(bag.with_suffix(".json").read_text())
        self.poses = {milliseconds(stamp_ns): T for stamp_ns, T in read_trajectory(bag.with_suffix(".tum"))}
        self.outside = {round(1000 * stamp) for stamp in facts["outside"]}
        self.right, self.wrong = facts["right"], facts["wrong"]
        self.legs = [round(1000 * stamp) for stamp in facts["legs"]]
