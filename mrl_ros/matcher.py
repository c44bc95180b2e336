"""A frame and rough poses to exact poses, with covariance and evidence."""

from mrl_ros.frames import Frame
from mrl_ros.maps.prepared import Map
from mrl_ros.odds import MAX_MATCHES
from mrl_ros.results import Candidates, Matches


class Matcher:
    def __init__(self, site: Map) -> None:
        self._site = site

    def process(self, frame: Frame, candidates: Candidates) -> Matches | None:
        """None if the candidates are for another map."""
        if candidates.search.map_id != self._site.id:
            return None
        guesses = candidates.T_map_base
        found = self._site.guided_view(frame).match(guesses, MAX_MATCHES) if len(guesses) else []
        return Matches(candidates.search, tuple(found))
