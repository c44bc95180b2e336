"""ROS parameters, declared from a settings model and checked by it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from difflib import get_close_matches
from typing import Generic

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from mrl_ros.errors import InputError
from mrl_ros.settings import Model


class Parameters(Generic[Model]):
    def __init__(self, node: Node, model: type[Model], given: Mapping[str, object]) -> None:
        """`given` replaces the defaults, and ROS's own `-p` replaces that."""
        self._watchers: list[Callable[[Model], None]] = []
        self._given: dict[str, object] = {}
        for name, default, description in model.from_parameters(given).parameters():
            # Any type is let in, so that the model can take 1 for 1.0 and "true" for true.
            descriptor = ParameterDescriptor(description=description, dynamic_typing=True)
            self._given[name] = node.declare_parameter(name, default, descriptor).value
        self.settings = model.from_parameters(self._given)
        for name in given.keys() - self._given.keys():
            if not node.has_parameter(name) and (meant := get_close_matches(name, self._given, 1, cutoff=0.9)):
                node.get_logger().warning(f"There is no parameter {name}. Did you mean {meant[0]}?")
        self.last_set: set[str] = set()
        node.add_on_set_parameters_callback(self._on_set)

    def watch(self, watcher: Callable[[Model], None], until: ExitStack) -> None:
        """The watcher may refuse a change by raising InputError."""
        self._watchers.append(watcher)
        until.callback(self._watchers.remove, watcher)

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            if changes := {each.name: each.value for each in parameters if each.name in self._given}:
                self._apply(changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, changes: Mapping[str, object]) -> None:
        settings = self.settings.from_parameters({**self._given, **changes})
        self.last_set = set(changes)
        for watcher in self._watchers:
            watcher(settings)
        self._given.update(changes)
        self.settings = settings
