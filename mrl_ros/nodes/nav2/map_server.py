"""Stands in for nav2_map_server. As in Nav2, `amcl` takes the map from the topic, whoever publishes it."""

from mrl_ros.errors import InputError
from mrl_ros.maps.prepared import Map
from mrl_ros.nodes.map_server import MapServer
from mrl_ros.nodes.nav2.managed import ManagedNode, Role
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.settings import MapServerSettings


class GridServer(MapServer):
    def _read(self, path: str) -> Map:
        """With no grid to publish, `amcl` would wait for ever, or go on in the last map."""
        if (site := super()._read(path)).grid is None:
            raise InputError(f"The map {path} has no grid, which Nav2 needs. Add one, or use localization.launch.py.")
        return site


class ManagedMapServer(ManagedNode):
    model = MapServerSettings

    def __init__(self) -> None:
        super().__init__("map_server")

    def configure(self, wiring: Wiring) -> Role:
        return GridServer(wiring, self.parameters)
