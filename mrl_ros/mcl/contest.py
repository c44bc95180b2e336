"""Rival places, weighed against each other and against "elsewhere" until motion separates them."""

from dataclasses import dataclass

import numpy as np

from mrl_ros.geometry import Array
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.mcl.track import Track
from mrl_ros.odds import elsewhere, probabilities
from mrl_ros.results import Match

MAX_RIVALS = 12
HOPELESS = 10.0  # log odds behind the leader, or behind "elsewhere"
NEW_IN_A_VIEW = 0.6  # one view shares the rest of its evidence with the view before
FORGETTING = 0.15  # per view; bounds what a small but steady bias of the map can add up to
TOO_CLOSE_TO_CALL = 1.5  # a difference in evidence that the map's own noise can make
MAX_PAST = 8.0
STAYING = 3.0
FULL = 1
LOOKS_AVERAGED = 5
RESEAT_LEAD = 2.0


@dataclass(frozen=True, eq=False)
class Findings:
    """A search's result, brought up to the present."""

    number: int  # of the frame that was searched
    matches: tuple[Match, ...]  # best first
    since: Gaussian | None  # the motion since that frame

    def pose_now(self, match: Match) -> Gaussian:
        pose = Gaussian(match.T_map_base, match.covariance)
        return pose.then(self.since) if self.since else pose

    def near(self, pose: Gaussian) -> Array:
        """Which of the matches are at the same place as a present pose."""
        found = np.array([match.T_map_base for match in self.matches]).reshape(-1, 4, 4)
        return pose.same_places(found @ self.since.T if self.since else found)


@dataclass(eq=False)
class Rival:
    track: Track
    past: float = 0.0  # log odds against "elsewhere" from earlier views
    present: float = 0.0  # and from the present one; looking again only averages it
    looks: int = 0

    @property
    def log_odds(self) -> float:
        return self.past + self.present


class Contest:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rivals: list[Rival] = []  # best first
        self.probabilities: Array = np.zeros(0)
        self._rng = rng

    def weigh(self, findings: Findings, novelty: float) -> None:
        """Takes in a search, made after the robot gained `novelty` of a new view."""
        self._bank(novelty)
        unlisted = elsewhere(findings.matches)
        to_beat = max([unlisted, *(match.evidence for match in findings.matches[:1])])
        taken = np.zeros(len(findings.matches), bool)
        kept: list[Rival] = []
        for rival in self.rivals:
            if any(better.track.pose.same_place(rival.track.pose.T) for better in kept):
                continue
            near = findings.near(rival.track.pose)
            taken |= near
            if match := adopt(rival.track, findings, near):
                if match.evidence < to_beat - HOPELESS:  # the robot may have been moved: the past is void
                    rival.past, rival.looks = 0.0, 0
                rival.looks += 1
                rate = max(novelty, 1 / min(rival.looks, LOOKS_AVERAGED))
                rival.present += rate * (match.evidence - unlisted - rival.present)
            kept.append(rival)
        for index, match in enumerate(findings.matches):
            if not taken[index] and (not kept or match.evidence > to_beat - HOPELESS):
                track = Track(findings.pose_now(match), self._rng)
                track.note(findings.number, match)
                taken |= findings.near(track.pose)
                kept.append(Rival(track, present=match.evidence - unlisted, looks=1))
        kept.sort(key=lambda rival: -rival.log_odds)
        floor = max(0.0, kept[0].log_odds) - HOPELESS if kept else 0.0
        self.probabilities = probabilities([rival.log_odds for rival in kept])
        self.rivals = kept[:1] + [rival for rival in kept[1:MAX_RIVALS] if rival.log_odds > floor]

    def probability(self, track: Track) -> float:
        return next(
            (float(p) for rival, p in zip(self.rivals, self.probabilities, strict=False) if rival.track is track), 0.0
        )

    def enter(self, track: Track) -> None:
        """A hypothesis with no head start; the next search weighs it."""
        self.rivals.append(Rival(track))
        self.probabilities = probabilities([rival.log_odds for rival in self.rivals])

    def _bank(self, novelty: float) -> None:
        best = max((rival.present for rival in self.rivals), default=0.0)
        for rival in self.rivals:
            gain = min(best, rival.present + TOO_CLOSE_TO_CALL) + STAYING
            # Never below zero, where a search would bring the place in anew.
            rival.past = max(0.0, rival.past + novelty * (NEW_IN_A_VIEW * gain - FORGETTING * rival.past))
        excess = max([0.0, *(rival.past - MAX_PAST for rival in self.rivals)])
        if FULL and len(self.rivals) >= MAX_RIVALS:
            excess = max(excess, min(rival.past for rival in self.rivals))
        for rival in self.rivals:
            rival.past = max(0.0, rival.past - excess)


def adopt(track: Track, findings: Findings, near: Array) -> Match | None:
    """The track's match at the searched frame. The search's own takes over if it did clearly better at that place."""
    own = track.matches.get(findings.number)
    if not near.any():
        return own
    found = findings.matches[int(near.argmax())]
    if own and found.evidence < own.evidence + RESEAT_LEAD:
        return own if own.evidence > found.evidence else found
    if own and not (track.corrected and found.fit < own.fit + 0.1):
        track.reseat(findings.pose_now(found))
    return found
