"""The stages in a row, as the nodes run them, with no ROS and the same answer every time."""

import numpy as np

from mrl_ros.frames import Frame
from mrl_ros.geometry import Transform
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

    def locate(self, frame: Frame) -> Belief:
        """From this frame alone."""
        fresh = Mcl(self._site, self._settings)
        fresh.relocalize(None)
        return self._run(fresh, frame, np.eye(4))

    def track(self, frame: Frame, T_odom_base: Transform | None) -> Belief:
        """The next frame of a drive. Without odometry, the motion is taken from the frames."""
        return self._run(self.mcl, frame, T_odom_base)

    def _run(self, mcl: Mcl, frame: Frame, T_odom_base: Transform | None) -> Belief:
        belief = mcl.update(frame, T_odom_base)
        candidates = self._place_recognition.process(frame, belief)
        matches = candidates and self._matcher.process(frame, candidates)
        return (matches and mcl.add_matches(matches)) or belief
