"""Kidnap detection: whether the tracked pose is still to be believed."""

from mrl_ros.results import Match

PATIENCE = 0.3  # seconds of contrary evidence that end a track
LONG_GAP = 1.0  # seconds without a frame, in which anything may have happened
RIVAL_LEAD = 8.0
RIVAL_FIT = 0.7
POOR_FIT, FIT_DROP, SOME_CONFLICT = 0.7, 0.08, 0.05
HABIT = 3.0  # seconds over which the usual fit is averaged


def contradicts(match: Match) -> bool:
    """Much of the frame is impossible at this pose. A frame that is merely unexplained, as in a crowd, is not."""
    return match.conflict > 0.1 and match.fit < 0.55 and match.evidence < -8


def outdoes(rival: Match, own: Match, lead: float) -> bool:
    """Another place explains the frame well, and clearly better."""
    return rival.evidence > own.evidence + lead and rival.fit > RIVAL_FIT


class Watch:
    def __init__(self) -> None:
        self.suspicious = False  # worth a search
        self._usual_fit: dict[str, float] = {}  # by sensor frame
        self._contradicted = 0.0
        self._outdone = 0.0

    @property
    def doubt(self) -> float:
        """The track is given up at 1."""
        return max(self._contradicted, self._outdone)

    def see_frame(self, frame_id: str, own: Match, seconds: float) -> None:
        self._contradicted = _counted(self._contradicted, contradicts(own), seconds)
        usual = self._usual_fit.get(frame_id, own.fit)
        self.suspicious = own.fit < max(POOR_FIT, usual - FIT_DROP) or own.conflict > SOME_CONFLICT or self.doubt > 0
        self._usual_fit[frame_id] = usual + min(0.5, abs(seconds) / HABIT) * (own.fit - usual)

    def see_search(self, own: Match, best: Match, seconds: float) -> None:
        self._outdone = _counted(self._outdone, outdoes(best, own, RIVAL_LEAD), seconds)


def _counted(count: float, strike: bool, seconds: float) -> float:
    """Takes at least two frames and at most five to reach 1, unless the sensor was silent in between."""
    step = 1.0 if seconds >= LONG_GAP else min(max(seconds / PATIENCE, 0.2), 0.5)
    return count + step + 1e-9 if strike else max(0.0, count - step - 1e-6)
