"""Stands in for nav2_map_server. As in Nav2, `amcl` takes the map from the topic, whoever publishes it."""

from mrl_ros.nodes.map_server import MapServer
from mrl_ros.nodes.nav2.managed import ManagedNode, Role
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.settings import MapServerSettings


class ManagedMapServer(ManagedNode):
    model = MapServerSettings

    def __init__(self) -> None:
        super().__init__("map_server")

    def configure(self, wiring: Wiring) -> Role:
        return MapServer(wiring, self.parameters)
