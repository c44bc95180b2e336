"""The two nodes that search the map. Each works on the newest request, and keeps nothing that a restart could lose."""

from collections.abc import Mapping
from functools import partial

from mrl_ros_msgs import msg
from rclpy.node import Node

from mrl_ros.matcher import Matcher
from mrl_ros.nodes import handover
from mrl_ros.nodes.announcer import ready_map
from mrl_ros.nodes.qos import LATCHED
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.nodes.worker import Worker
from mrl_ros.place_recognition import PlaceRecognition


def _worker_with_map(wiring: Wiring) -> Worker:
    """It opens each map as soon as that is announced, so that the first search need not."""
    worker = Worker(wiring)

    def on_map(announcement: msg.MapAnnouncement) -> None:
        if announcement.id:
            worker.submit("map", partial(ready_map, announcement.id))

    wiring.subscribe(msg.MapAnnouncement, handover.MAP_TOPIC, on_map, LATCHED)
    return worker


class PlaceRecognitionNode(Node):
    def __init__(self) -> None:
        super().__init__("place_recognition")

    def start(self, wiring: Wiring, _: Mapping[str, object]) -> None:
        self._worker = _worker_with_map(wiring)
        self._publisher = wiring.publisher(msg.Candidates, handover.CANDIDATES_TOPIC, LATCHED)
        wiring.subscribe(msg.Observation, handover.OBSERVATION_TOPIC, self._on_observation, LATCHED)

    def _on_observation(self, observation: msg.Observation) -> None:
        self._worker.submit("search", partial(self._search, observation))

    def _search(self, observation: msg.Observation) -> None:
        belief = handover.belief_from(observation.belief)
        stage = PlaceRecognition(ready_map(belief.map_id))
        if candidates := stage.process(handover.frame_from(observation.frame), belief):
            self._publisher.publish(handover.candidates_message(candidates, observation.frame))


class MatcherNode(Node):
    def __init__(self) -> None:
        super().__init__("matcher")

    def start(self, wiring: Wiring, _: Mapping[str, object]) -> None:
        self._worker = _worker_with_map(wiring)
        self._publisher = wiring.publisher(msg.Matches, handover.MATCHES_TOPIC, LATCHED)
        wiring.subscribe(msg.Candidates, handover.CANDIDATES_TOPIC, self._on_candidates, LATCHED)

    def _on_candidates(self, candidates: msg.Candidates) -> None:
        self._worker.submit("match", partial(self._match, candidates))

    def _match(self, candidates: msg.Candidates) -> None:
        stage = Matcher(ready_map(candidates.search.map_id))
        if matches := stage.process(handover.frame_from(candidates.frame), handover.candidates_from(candidates)):
            self._publisher.publish(handover.matches_message(matches))
