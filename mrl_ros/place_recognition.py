"""One frame to a short list of places."""

import numpy as np

from mrl_ros.frames import Frame
from mrl_ros.maps.prepared import Map
from mrl_ros.results import Belief, Candidates, Search


class PlaceRecognition:
    def __init__(self, site: Map) -> None:
        self._site = site

    def process(self, frame: Frame, belief: Belief) -> Candidates | None:
        """Searches if the belief at this frame asks for it."""
        if not belief.wants_search or belief.map_id != self._site.id:
            return None
        view = self._site.guided_view(frame)
        search = Search(frame.stamp_ns, frame.frame_id, self._site.id, belief.hint, frame.sensor)
        return Candidates(search, np.empty((0, 4, 4)) if view.problem else view.search(belief.hint))
