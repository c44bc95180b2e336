"""A search's result, brought up to the present."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.mcl.gaussian import LONG, Gaussian
from mrl_ros.mcl.moment import Moment
from mrl_ros.mcl.track import Track
from mrl_ros.odds import elsewhere
from mrl_ros.results import Match

RESEAT_LEAD, RESEAT_FIT = 2.0, 0.1


@dataclass(frozen=True, eq=False)
class Findings:
    then: Moment  # of the frame that was searched
    matches: tuple[Match, ...]  # best first
    since: Gaussian | None  # the motion since that frame

    @property
    def elsewhere(self) -> float:
        return elsewhere(self.matches)

    def pose_now(self, match: Match) -> Gaussian:
        pose = Gaussian(match.T_map_base, match.covariance)
        return pose.then(self.since) if self.since else pose

    def near(self, pose: Gaussian) -> Array:
        """Which of the matches are at the same place as a present pose."""
        same = pose.same_places(self._poses_now)
        return same if pose.spread < LONG else same | np.array([pose.same_stretch(now) for now in self._now], bool)

    def confirm(self, track: Track) -> Match | None:
        """The best match at the track's place in the searched frame. The track moves there if its own was poor."""
        own, near = track.matches.get(self.then.number), self.near(track.pose)
        if not near.any():
            return own
        found = self.matches[int(near.argmax())]
        if own is None:
            return found
        if found.evidence > own.evidence + RESEAT_LEAD and (found.fit > own.fit + RESEAT_FIT or not track.corrected):
            track.reseat(self.pose_now(found))
        return max(own, found, key=lambda match: match.evidence)

    @cached_property
    def _now(self) -> list[Gaussian]:
        return [self.pose_now(match) for match in self.matches]

    @cached_property
    def _poses_now(self) -> Transform:
        poses = np.array([match.T_map_base for match in self.matches]).reshape(-1, 4, 4)
        return poses @ self.since.T if self.since else poses
