"""What one match says about a pose."""

from mrl_ros.results import Match

POOR_FIT, GOOD_FIT = 0.7, 0.8
OFF_THE_MAP = 0.15  # share of a frame; less than this falls into the gaps of any map


def plausible(match: Match) -> bool:
    return match.fit > 0.6 and match.conflict < 0.15


def contradicts(match: Match, *, trusted: bool = True) -> bool:
    """Part of the frame is impossible at this pose. A frame that is merely unexplained, as in a crowd, is not."""
    much = match.conflict > 0.18 and match.fit < POOR_FIT and match.evidence < -4
    if trusted:
        return much or (match.conflict > 0.1 and match.fit < 0.55 and match.evidence < -8)
    return much or (match.conflict > 0.1 and excused_fit(match) < POOR_FIT and match.evidence < 2)


def outdoes(rival: Match, own: Match, lead: float, *, excused: bool) -> bool:
    """Another place explains the frame well, and clearly more of it. A pose may be `excused` what lies off the map."""
    if excused and own.unmapped > OFF_THE_MAP and excused_fit(own) > GOOD_FIT:
        return False  # what is on the map fits, and the rest says nothing
    to_beat = (excused_fit(own) if excused else own.fit) + 0.04
    return rival.evidence > max(own.evidence + lead, 0.0) and rival.fit > max(to_beat, POOR_FIT)


def excused_fit(match: Match) -> float:
    """The fit, if what lies off the map is not held against the pose."""
    return match.fit + (match.unmapped if match.unmapped > OFF_THE_MAP else 0.0)
