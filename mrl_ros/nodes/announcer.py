"""How a map reaches the nodes: it is prepared into the cache once, and only its id is sent."""

import gc
import threading
from collections.abc import Callable
from functools import lru_cache, partial
from weakref import WeakSet

import numpy as np
from mrl_ros_msgs.msg import MapAnnouncement
from nav_msgs.msg import OccupancyGrid

from mrl_ros.errors import InputError
from mrl_ros.grid import Grid
from mrl_ros.maps.nav2 import grid_warnings
from mrl_ros.maps.prepared import Map, open_map, prepare_map
from mrl_ros.mcl.warm_up import warm_up
from mrl_ros.nodes.convert import grid_from
from mrl_ros.nodes.handover import MAP_TOPIC
from mrl_ros.nodes.qos import LATCHED
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.nodes.worker import Worker

# The maps that this process has read from files. A message holds only their grid, and not which cells are unexplored.
FROM_FILES: WeakSet[Map] = WeakSet()
_opening = threading.Lock()


def ready_map(map_id: str) -> Map:
    """Opened and warmed up once for all nodes of a process. Slow, so for workers only."""
    with _opening:
        return _ready_map(map_id)


@lru_cache(maxsize=1)
def _ready_map(map_id: str) -> Map:
    site = open_map(map_id)
    warm_up(site, site.sensors if len(site.sensors) == 1 else ())  # of several, the robot may have only one
    if not gc.get_freeze_count():
        gc.freeze()  # a full collection over numba's objects would hold up a frame for a tenth of a second
    return site


class Announcer:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._publisher = wiring.publisher(MapAnnouncement, MAP_TOPIC, LATCHED)
        self._worker = Worker(wiring)
        self._id: str | None = None

    def offer(self, site: Map, *, essential: bool = False) -> None:
        """Withdraws the last map at once. If an essential map cannot be prepared, the process ends."""
        if site.id == self._id:
            return
        self._id = site.id
        self._publisher.publish(MapAnnouncement(reason="the map is being prepared"))
        self._worker.submit("prepare", partial(self._prepare, site, essential))

    def follow(self, topic: str, until: Wiring, *, wanted: Callable[[], bool] = lambda: True) -> None:
        """Offers the grids that are published on a topic."""

        def on_grid(message: OccupancyGrid) -> None:
            if self._id is not None and not wanted():
                return
            try:
                grid = grid_from(message)
            except InputError as error:
                self._wiring.log.error(f"A map on '{topic}' is ignored. {error}")
            else:
                self.offer(next((known for known in FROM_FILES if _same(known.grid, grid)), None) or Map(grid))

        until.subscribe(OccupancyGrid, topic, on_grid, LATCHED)
        if self._id is None:
            reason = f"no map has been loaded, or published on {until.resolve(topic)}"
            self._publisher.publish(MapAnnouncement(reason=reason))

    def _prepare(self, site: Map, essential: bool) -> None:
        for warning in grid_warnings(site.grid) if site.grid else ():
            self._wiring.log.warning(warning)
        try:
            outcome: str | InputError = prepare_map(site).id
        except InputError as error:
            outcome = error
        self._worker.hand_back(partial(self._announce, site.id, outcome, essential))

    def _announce(self, map_id: str, outcome: str | InputError, essential: bool) -> None:
        if map_id != self._id:
            return
        if isinstance(outcome, str):
            self._publisher.publish(MapAnnouncement(id=outcome))
        elif essential:
            raise outcome
        else:
            self._id = None  # so that the same map may be tried again
            self._wiring.log.error(str(outcome))
            self._publisher.publish(MapAnnouncement(reason=str(outcome)))


class MapListener:
    """Calls `on_map` with each map once it can be used, and with the reason whenever there is none."""

    def __init__(self, wiring: Wiring, on_map: Callable[[Map | str], None]) -> None:
        self._worker, self._on_map, self._log = Worker(wiring), on_map, wiring.log
        self._newest: MapAnnouncement = None
        wiring.subscribe(MapAnnouncement, MAP_TOPIC, self._on_announcement, LATCHED)

    def _on_announcement(self, announcement: MapAnnouncement) -> None:
        self._newest = announcement
        self._on_map(announcement.reason or "the map is being opened (slow at the first start, which prepares it)")
        if announcement.id:
            self._worker.submit("open", partial(self._open, announcement))

    def _open(self, announcement: MapAnnouncement) -> None:
        try:
            outcome: Map | str = ready_map(announcement.id)
        except InputError as error:
            self._log.error(outcome := str(error))
        self._worker.hand_back(lambda: self._on_map(outcome) if announcement is self._newest else None)


def _same(a: Grid | None, b: Grid) -> bool:
    if a is None:
        return False
    placed_alike = np.isclose(a.resolution, b.resolution) and np.allclose(a.T_map_grid, b.T_map_grid, 0, 1e-6)
    return bool(placed_alike and np.array_equal(a.cells, b.cells))
