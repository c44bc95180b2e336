"""The stages in a row, as the nodes run them, with no ROS and the same answer every time."""

import numpy as np

from mrl_ros.frames import Frame
from mrl_ros.geometry import Transform
from mrl_ros.graph.backend import Backend
from mrl_ros.graph.settings import GraphSettings
from mrl_ros.maps.prepared import Map
from mrl_ros.matcher import Matcher
from mrl_ros.mcl.filter import Mcl
from mrl_ros.place_recognition import PlaceRecognition
from mrl_ros.results import Belief
from mrl_ros.settings import Settings


class Localizer:
    def __init__(self, site: Map, settings: Settings | None = None) -> None:
        self._site, self._settings = site, settings or Settings()
        self._place_recognition, self._matcher = PlaceRecognition(site), Matcher(site)
        self.mcl = Mcl(site, self._settings)
        self.backend = Backend(settings if isinstance(settings, GraphSettings) else GraphSettings())

    def locate(self, frame: Frame) -> Belief:
        """From this frame alone."""
        fresh = Mcl(self._site, self._settings)
        fresh.relocalize(None)
        belief = fresh.update(frame, np.eye(4))
        return self._searched(fresh, frame, belief) or belief

    def track(self, frame: Frame, T_odom_base: Transform | None) -> Belief:
        """The next frame of a drive. Without odometry, the motion is taken from the frames."""
        frame = self.mcl.with_motion(frame)
        belief = self.mcl.update(frame, T_odom_base)
        refined = self.backend.process(belief)
        searched = self._searched(self.mcl, frame, belief)
        return self.backend.process(searched) if searched else refined

    def _searched(self, mcl: Mcl, frame: Frame, belief: Belief) -> Belief | None:
        candidates = self._place_recognition.process(frame, belief)
        matches = self._matcher.process(frame, candidates) if candidates else None
        return mcl.add_matches(matches) if matches else None
