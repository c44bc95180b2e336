"""The pose that is reported as localized, and the kidnap detection that can take that from it."""

from mrl_ros.mcl.findings import Findings
from mrl_ros.mcl.history import Moment
from mrl_ros.mcl.judgement import POOR_FIT, contradicts, excused_fit, outdoes
from mrl_ros.mcl.track import MIN_FIT, Track
from mrl_ros.odds import elsewhere
from mrl_ros.results import Match

PATIENCE = 0.3  # seconds of contrary evidence that end a track
DISPUTED = 0.6  # the share of that after which it is no longer reported
LONG_GAP = 1.0  # seconds without a frame, in which anything may have happened

# The lead in evidence with which another place speaks against the track. Where shelves were restocked, a look-alike
# often fits a little better, so it takes much. It takes little after a jolt, or if the track has never stood out.
RIVAL_LEAD, RIVAL_LEAD_WHEN_UNSURE = 8.0, 3.0
LUCK = 2.0  # a rival this far behind "elsewhere" is only the luckiest of many wrong places
LUCKY_LEAD = 16.0  # and needs this lead
PROOF = 7.0  # its own lead over every other place, with which it stands out
PROVEN_CONFIDENCE, SHAKEN_CONFIDENCE = 0.999, 0.98

# A changed world comes into view bit by bit. A robot that was carried off sees the change from one frame to the next.
JOLT_FIT, JOLT_EVIDENCE = 0.1, 6.0
SHAKEN_FRAMES = 6

# In a crowd the evidence jitters from frame to frame. A jolt and a lead must stand out from that.
JOLT_JITTERS, LEAD_JITTERS = 3.0, 1.5
FIRST_JITTER, JITTER_RATE = 3.0, 0.1

SOME_CONFLICT = 0.05


class Leader:
    def __init__(self, track: Track, confidence: float) -> None:
        self.track = track
        self._jolt: int | None = None  # the frame that gave one, until a search has looked into it
        self._confidence = min(confidence, PROVEN_CONFIDENCE)
        self._last: dict[str, Match] = {}  # by sensor frame
        self._leapt = False  # since the last search
        self._shaken = 0
        self._jitter = FIRST_JITTER
        self._contradicted = 0.0
        self._outdone = 0.0

    @property
    def proven(self) -> bool:
        return self._confidence >= PROVEN_CONFIDENCE

    @property
    def jolted(self) -> bool:
        return self._jolt is not None

    @property
    def doubt(self) -> float:
        """The track is given up at 1."""
        return max(self._contradicted, self._outdone)

    @property
    def disputed(self) -> bool:
        """Not yet given up, but no longer to be reported as localized."""
        return self.jolted or self.doubt > DISPUTED or (self.doubt > 0 and self._shaken > 0)

    @property
    def suspicious(self) -> bool:
        match = self.track.match
        return match is not None and (match.fit < POOR_FIT or match.conflict > SOME_CONFLICT or self._shaken > 0)

    @property
    def probability(self) -> float:
        return self._confidence * (1 - min(max(self.doubt, 0.5), 1.0)) ** 2 if self.disputed else self._confidence

    @property
    def _trusted(self) -> bool:
        return self.proven and not self._shaken

    def see_frame(self, now: Moment, *, unaided: bool) -> None:
        """`unaided` means that searches go unanswered, so that nothing could show a frame to be from elsewhere."""
        own = self.track.match
        if own is None:
            return
        last = self._last.get(now.frame_id, own)
        self._last[now.frame_id] = own
        drop, too_much = last.evidence - own.evidence, max(JOLT_EVIDENCE, JOLT_JITTERS * self._jitter)
        jolt = excused_fit(own) < last.fit - JOLT_FIT and drop > too_much
        if not self._shaken:
            self._jitter += JITTER_RATE * (min(abs(drop), too_much) - self._jitter)
        if jolt or self.track.leapt:
            self._jolt, self._shaken = now.number, SHAKEN_FRAMES
            self._leapt |= self.track.leapt
            if own.fit < POOR_FIT or self.track.leapt:  # it may have slid onto a look-alike: it has to stand out anew
                self._confidence = min(self._confidence, SHAKEN_CONFIDENCE)
        elif unaided:
            self._jolt = None
        if not self.jolted and self.doubt == 0:
            self._shaken = max(0, self._shaken - 1)
        strike = contradicts(own, trusted=self._trusted) or (unaided and own.fit < MIN_FIT)
        self._contradicted = _counted(self._contradicted, strike, now.seconds)

    def see_search(self, findings: Findings, seconds: float) -> None:
        if self._jolt is not None and findings.number < self._jolt:
            return
        own, self._jolt = findings.confirm(self.track), None
        if own is None or not findings.matches:
            return
        near, unlisted = findings.near(self.track.pose), elsewhere(findings.matches)
        rivals = [match for match, here in zip(findings.matches, near, strict=True) if not here]
        lead = max(RIVAL_LEAD if self._trusted else RIVAL_LEAD_WHEN_UNSURE, LEAD_JITTERS * self._jitter)
        leads = {rival: lead if rival.evidence > unlisted - LUCK else LUCKY_LEAD for rival in rivals}
        strike = any(outdoes(rival, own, leads[rival], excused=not self._shaken) for rival in rivals)
        self._outdone = _counted(self._outdone, strike, seconds)
        # A track that moved itself to another place has no better claim to it than the search's places have.
        as_good = max(own.evidence - RIVAL_LEAD_WHEN_UNSURE, unlisted + LUCK)
        if self._leapt and any(rival.evidence > as_good for rival in rivals):
            self._outdone = 1.0
        self._leapt = False
        if own.evidence > max([unlisted, *(rival.evidence for rival in rivals)]) + PROOF:
            self._confidence = PROVEN_CONFIDENCE


def _counted(count: float, strike: bool, seconds: float) -> float:
    """Takes two to five frames to reach 1, or one after a long gap. It falls half as fast."""
    step = 1.0 if seconds >= LONG_GAP else min(max(seconds / PATIENCE, 0.2), 0.5)
    return count + step + 1e-9 if strike else max(0.0, count - step / 2 - 1e-6)
