"""A pose that someone vouches for, until the sensor has had its say."""

from dataclasses import dataclass
from enum import Enum

import numpy as np

from mrl_ros.geometry import Array, Transform
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.mcl.track import Track
from mrl_ros.mcl.watch import contradicts, outdoes
from mrl_ros.results import Match

# People click less precisely than they say, and a pose from a parameter says it is exact.
_LEAST_VARIANCE = np.array([0.3, 0.3, 0.1, 0.02, 0.02, 0.2]) ** 2
_MOST_VARIANCE = np.array([2.0, 2.0, 1.0, 0.2, 0.2, 1.0]) ** 2


class Verdict(Enum):
    SUPPORTED = "supported"
    REFUTED = "refuted"
    OPEN = "open"


@dataclass(frozen=True)
class Trust:
    name: str
    min_fit: float
    max_conflict: float
    rival_lead: float  # the lead in evidence with which another place refutes it


GIVEN = Trust("given pose", min_fit=0.45, max_conflict=0.2, rival_lead=8.0)
SAVED = Trust("saved pose", min_fit=0.6, max_conflict=0.1, rival_lead=4.0)


def rough_pose(T_map_base: Transform, covariance: Array | None) -> Gaussian:
    variances = _LEAST_VARIANCE if covariance is None else np.nan_to_num(np.diag(covariance))
    return Gaussian(T_map_base, np.diag(np.clip(variances, _LEAST_VARIANCE, _MOST_VARIANCE)))


@dataclass(eq=False)
class Claim:
    track: Track
    trust: Trust
    since_ns: int | None = None  # the stamp of the first frame that it was held against

    def judge(self, own: Match, best: Match | None) -> Verdict:
        """By the claim's match with a frame, and the best place that a search of the whole map found for it."""
        if contradicts(own) or (best and outdoes(best, own, self.trust.rival_lead)):
            return Verdict.REFUTED
        fits = own.fit >= self.trust.min_fit and own.conflict <= self.trust.max_conflict
        return Verdict.SUPPORTED if fits else Verdict.OPEN
