"""Which of a robot's sensors have a say in the contest."""

from mrl_ros.mcl.findings import Findings
from mrl_ros.mcl.judgement import contradicts, plausible
from mrl_ros.mcl.moment import Moment
from mrl_ros.results import Match


class Sensors:
    def __init__(self) -> None:
        self._heard: dict[tuple[str, str], Moment] = {}  # by source: the last usable frame
        self._seeing: set[tuple[str, str]] = set()  # the sources whose last search found a place that fits

    @property
    def kinds(self) -> set[str]:
        return {moment.sensor for moment in self._heard.values()}

    def see_frame(self, now: Moment, *, usable: bool) -> None:
        self._heard = {source: moment for source, moment in self._heard.items() if moment.still_counts(now)}
        if usable:
            self._heard[now.source] = now

    def abstains(self, findings: Findings, at_best: Match | None) -> bool:
        """A sensor that knows no place, as a camera facing a blank wall, leaves the choice to one that does.

        Against a sensor of its own kind, it keeps a veto on the best place.
        """
        then = findings.then
        if any(map(plausible, findings.matches)):
            self._seeing.add(then.source)
            return False
        self._seeing.discard(then.source)
        others = {moment.sensor for source, moment in self._heard.items() if source in self._seeing}
        return bool(others - {then.sensor} if at_best and contradicts(at_best) else others)
