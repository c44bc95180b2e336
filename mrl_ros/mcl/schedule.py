"""When the map is searched, and where."""

from dataclasses import replace

from mrl_ros.mcl.history import Moment
from mrl_ros.mcl.leader import Leader
from mrl_ros.results import Hint

FIRST_LOOKS = 5  # every frame is searched this often after something has changed
UNSURE_SECONDS, UNSURE_NOVELTY = 0.5, 0.15  # and then at least this often, in time and in motion
SUSPICIOUS_SECONDS = 0.3
FRAMES_PER_CHECK, FRAMES_PER_UNPROVEN_CHECK = 10, 3  # a slow sensor does not spend its time on checks
ANSWER_SECONDS = 1.0


class Schedule:
    def __init__(self) -> None:
        self.hint: Hint | None = None
        self.awaited = False  # someone waits for the outcome of a search
        self.last: Moment | None = None  # when the last result came
        self._looks = 0
        self._wanted_since: Moment | None = None

    def hurry(self) -> None:
        self._looks = 0

    def moved(self, metres: float) -> None:
        if self.hint:
            self.hint = replace(self.hint, radius=self.hint.radius + metres)

    def answered(self, now: Moment) -> None:
        self.last, self._looks, self._wanted_since = now, self._looks + 1, None

    def unanswered(self, now: Moment) -> bool:
        return self._wanted_since is not None and now.seconds_since(self._wanted_since) > ANSWER_SECONDS

    def wants(self, now: Moment, leader: Leader | None, check_period: float) -> bool:
        """`leader` is None while there is something to find."""
        wanted = self.awaited or self.last is None or self._due(now, self.last, leader, check_period)
        self._wanted_since = (self._wanted_since or now) if wanted else None
        return wanted

    def _due(self, now: Moment, last: Moment, leader: Leader | None, check_period: float) -> bool:
        seconds, frames = now.seconds_since(last), now.number - last.number
        if leader is None:
            return self._looks < FIRST_LOOKS or seconds >= UNSURE_SECONDS or now.novelty_since(last) > UNSURE_NOVELTY
        if leader.jolted or leader.doubt > 0 or (leader.suspicious and seconds >= SUSPICIOUS_SECONDS):
            return True
        if not leader.proven:
            return seconds >= UNSURE_SECONDS and frames >= FRAMES_PER_UNPROVEN_CHECK
        return seconds >= check_period and frames >= FRAMES_PER_CHECK
