"""What one match says about a pose."""

from mrl_ros.results import Match


def plausible(match: Match) -> bool:
    return match.fit > 0.6 and match.conflict < 0.15


def contradicts(match: Match, *, trusted: bool = True) -> bool:
    """Part of the frame is impossible at this pose. A frame that is merely unexplained, as in a crowd, is not."""
    fit, evidence = (0.55, -8.0) if trusted else (0.7, 2.0)
    return match.conflict > 0.1 and match.fit < fit and match.evidence < evidence


def outdoes(rival: Match, own: Match, lead: float) -> bool:
    """Another place explains the frame well, and clearly more of it."""
    return rival.evidence > max(own.evidence + lead, 0.0) and rival.fit > max(own.fit + 0.04, 0.7)
