"""Loads and switches maps, and publishes them for Nav2 and RViz."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from nav_msgs.msg import OccupancyGrid
from nav_msgs.srv import GetMap
from rclpy.node import Node

from mrl_ros.errors import InputError
from mrl_ros.grid import Grid
from mrl_ros.maps.nav2 import MapImageError, MapMetadataError, MissingMapError, read_grid
from mrl_ros.messages.basics import Message
from mrl_ros.nodes.announcer import FROM_FILES, Announcer
from mrl_ros.nodes.convert import grid_message
from mrl_ros.nodes.parameters import Parameters
from mrl_ros.nodes.qos import LATCHED
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.settings import MapServerSettings

LOAD_RESULTS = {
    MissingMapError: "RESULT_MAP_DOES_NOT_EXIST",
    MapImageError: "RESULT_INVALID_MAP_DATA",
    MapMetadataError: "RESULT_INVALID_MAP_METADATA",
}


class MapServer:
    """Reads its file when made, and publishes while active. A file that does not load leaves the last map in place."""

    def __init__(
        self, wiring: Wiring, parameters: Parameters[Any], on_publish: Callable[[Grid], None] = lambda _: None
    ) -> None:
        self._wiring, self._on_publish = wiring, on_publish
        self._parameters = parameters
        self._settings: MapServerSettings = parameters.settings
        self._active = False
        self.grid: Grid | None = None
        if self._settings.yaml_filename:
            self._load(self._settings.yaml_filename)

        self._publisher = wiring.publisher(OccupancyGrid, self._settings.topic_name, LATCHED)
        wiring.serve(GetMap, "~/map", self._get_map)
        with suppress(ModuleNotFoundError):
            from nav2_msgs.srv import LoadMap

            wiring.serve(LoadMap, "~/load_map", self._load_map)
        parameters.watch(self._on_settings, wiring)

    def activate(self) -> None:
        self._active = True
        self._publish()

    def deactivate(self) -> None:
        self._active = False

    def _load(self, path: str) -> None:
        self.grid = read_grid(path)
        FROM_FILES.add(self.grid)
        rows, columns = self.grid.cells.shape
        self._wiring.log.info(f"Loaded {path}: {columns} x {rows} cells of {self.grid.resolution:g} m.")

    def _message(self) -> OccupancyGrid:
        if self.grid is None or not self._active:
            return OccupancyGrid()
        return grid_message(self.grid, self._wiring.now(), self._settings.frame_id)

    def _publish(self) -> None:
        if self.grid is not None and self._active:
            self._on_publish(self.grid)
            self._publisher.publish(self._message())

    def _on_settings(self, settings: MapServerSettings) -> None:
        if settings.topic_name != self._settings.topic_name:
            raise InputError("topic_name cannot change while the map is served. Set it at the start.")
        if settings.yaml_filename and "yaml_filename" in self._parameters.last_set:
            self._load(settings.yaml_filename)
        self._settings = settings
        self._publish()

    def _get_map(self, _: Message, response: Message) -> Message:
        response.map = self._message()
        return response

    def _load_map(self, request: Message, response: Message) -> Message:
        try:
            if not self._active:
                raise InputError("No map is loaded while map_server is inactive. Activate it first.")
            self._load(request.map_url.removeprefix("file://"))
        except InputError as error:
            self._wiring.log.error(str(error))
            response.result = getattr(response, LOAD_RESULTS.get(type(error), "RESULT_UNDEFINED_FAILURE"))
        else:
            self._publish()
            response.map = self._message()
        return response


class MapServerNode(Node):
    def __init__(self) -> None:
        super().__init__("map_server")

    def start(self, wiring: Wiring, given: Mapping[str, object]) -> None:
        parameters = Parameters(self, MapServerSettings, given)
        announcer = Announcer(wiring)
        server = MapServer(wiring, parameters, announcer.offer)
        if server.grid is None:
            announcer.follow(parameters.settings.topic_name, wiring)
        else:
            announcer.offer(server.grid, essential=True)
        server.activate()
