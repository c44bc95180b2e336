"""What people look at in RViz. Nothing is drawn unless someone is subscribed."""

from functools import partial

from geometry_msgs.msg import PoseArray, Vector3
from nav_msgs.msg import OccupancyGrid
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mrl_ros.frames import Frame
from mrl_ros.laser.changes import ChangeLayer
from mrl_ros.maps.prepared import Map
from mrl_ros.mcl.filter import Mcl
from mrl_ros.nodes.convert import grid_message, header, pose_message, serialized_poses, time_message
from mrl_ros.nodes.pacing import Every
from mrl_ros.nodes.qos import LATCHED, RELIABLE
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.nodes.worker import Worker
from mrl_ros.results import Belief, Status

COLOURS = {Status.LOCALIZED: (0.1, 0.7, 0.3), Status.AMBIGUOUS: (1.0, 0.6, 0.0), Status.LOST: (0.9, 0.1, 0.1)}
MAX_SHOWN = 8


class Views:
    def __init__(self, wiring: Wiring) -> None:
        self._particles = wiring.publisher(PoseArray, "mrl/particles", RELIABLE)
        self._hypotheses = wiring.publisher(MarkerArray, "mrl/hypotheses", RELIABLE)
        self._text = wiring.publisher(Marker, "mrl/status_text", RELIABLE)

    def show(self, belief: Belief, mcl: Mcl | None, map_frame: str) -> None:
        where = header(belief.stamp_ns, map_frame)
        if mcl and self._particles.get_subscription_count():
            self._particles.publish(serialized_poses(PoseArray(header=where), mcl.particles()[:, :3]))
        if self._hypotheses.get_subscription_count():
            self._hypotheses.publish(_hypothesis_markers(belief, where))
        if self._text.get_subscription_count():
            text = f"{belief.status.value} {belief.confidence:.0%}\n{belief.reason}"
            marker = _marker(belief, where, 0, ns="status", type=Marker.TEXT_VIEW_FACING, text=text)
            marker.pose.position.y += 1.2
            self._text.publish(marker)


def _hypothesis_markers(belief: Belief, where: Header) -> MarkerArray:
    markers = [Marker(header=where, action=Marker.DELETEALL)]
    for rank, hypothesis in enumerate(belief.hypotheses[:MAX_SHOWN]):
        arrow = _marker(belief, where, rank, ns="poses", type=Marker.ARROW)
        arrow.scale = Vector3(x=0.8, y=0.12, z=0.12)
        arrow.color.a = 0.35 + 0.65 * float(hypothesis.probability)
        text = f"#{rank + 1}:{hypothesis.probability:.0%}"  # RViz draws spaces very wide
        label = _marker(belief, where, rank, ns="ranks", type=Marker.TEXT_VIEW_FACING, text=text)
        label.pose.position.y -= 0.5
        markers += [arrow, label]
    return MarkerArray(markers=markers)


def _marker(belief: Belief, where: Header, rank: int, **fields: object) -> Marker:
    red, green, blue = COLOURS[belief.status]
    marker = Marker(header=where, id=rank, color=ColorRGBA(r=red, g=green, b=blue, a=1.0), **fields)
    marker.scale.z = 0.35  # the height of text
    if belief.hypotheses:
        marker.pose = pose_message(belief.hypotheses[rank].T_map_base)
    return marker


class Changes:
    """Gathers where the world disagrees with the map, on the worker."""

    def __init__(self, wiring: Wiring) -> None:
        self._worker = Worker(wiring)
        self._publisher = wiring.publisher(OccupancyGrid, "mrl/changes", LATCHED)
        self._layer: tuple[str, ChangeLayer] | None = None
        self._adding, self._publishing = Every(1.0), Every(5.0)

    def add(self, site: Map, frame: Frame, belief: Belief, map_frame: str) -> None:
        if belief.ok and not belief.coasting and self._adding.due():
            self._worker.submit("changes", partial(self._add, site, frame, belief, map_frame))

    def _add(self, site: Map, frame: Frame, belief: Belief, map_frame: str) -> None:
        if self._layer is None or self._layer[0] != site.id:
            self._layer = site.id, ChangeLayer(site.layers[frame.sensor], site.grid)
        layer = self._layer[1]
        layer.add(frame, belief.hypotheses[0].T_map_base)
        if self._publisher.get_subscription_count() and self._publishing.due():
            self._publisher.publish(grid_message(layer.grid(), time_message(frame.stamp_ns), map_frame))
