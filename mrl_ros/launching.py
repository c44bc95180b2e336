"""What the launch files share."""

from collections.abc import Callable, Mapping
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch.frontend.parse_substitution import parse_substitution
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from mrl_ros.errors import InputError
from mrl_ros.files import expanded
from mrl_ros.nodes.parameter_file import read_blocks, values_for
from mrl_ros.share import shared_file

SEPARATE_NODES = ("map_server", "place_recognition", "matcher", "mcl", "pose_graph")
RVIZ_VIEWS = ("lidar", "camera", "team")
TRUTHS = {"true": True, "1": True, "false": False, "0": False}

# The default and the description of each argument that more than one launch file takes.
ARGUMENTS = {
    "map": ("", "The map's file or folder. Empty: the one in params_file, else the map topic."),
    "params_file": ("", "A ROS parameter file."),
    "namespace": ("", "The namespace of the nodes and their topics."),
    "namespaced_tf": ("true", "Use tf and tf_static inside the namespace, as Nav2 does."),
    "use_sim_time": ("", "Take the time from /clock. Empty: as in params_file, else false."),
    "use_composition": ("true", "Run the nodes in one process."),
    "use_respawn": ("false", "Start a process again when it ends."),
    "log_level": ("info", "debug, info, warn or error."),
    "rviz": ("false", "Open RViz: true, or the view for lidar, camera or team."),
}


def describe(
    start: Callable[[LaunchContext], list[Action]], *names: str, **own: tuple[str | None, str]
) -> LaunchDescription:
    """Declares the named ones of ARGUMENTS and a launch file's own, then calls `start`."""
    arguments = {**{name: ARGUMENTS[name] for name in names}, **own}
    declarations = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in arguments.items()
    ]
    # The group keeps our defaults from becoming those of the launch files that are included after ours.
    return LaunchDescription([GroupAction([*declarations, OpaqueFunction(function=start)])])


class Launcher:
    """Makes the processes that the launch arguments ask for. `fixed` wins over those."""

    def __init__(self, context: LaunchContext, **fixed: str) -> None:
        defaults = {name: default for name, (default, _) in ARGUMENTS.items()}
        self.arguments: dict[str, str] = {**defaults, **context.launch_configurations, **fixed}
        # A launch file that includes ours may have pushed the namespace already, as Nav2's bringup does.
        names = (self.arguments.get(key, "").strip("/") for key in ("ros_namespace", "namespace"))
        pushed, own = (name and f"/{name}" for name in names)
        self._namespace = pushed if pushed.endswith(own) else pushed + own

    def flag(self, name: str) -> bool:
        if (truth := TRUTHS.get(self.arguments[name].lower())) is None:
            raise InputError(f"The launch argument {name} cannot be '{self.arguments[name]}'. Give true or false.")
        return truth

    def suite(self, parameters: Mapping[str, object] = {}, **options: Any) -> list[Node]:
        executables = ["suite"] if self.flag("use_composition") else SEPARATE_NODES
        return [self.localizer(each, {**parameters, "use_pose_graph": True}, **options) for each in executables]

    def localizer(self, executable: str, parameters: Mapping[str, object], **options: Any) -> Node:
        """It is given no name, which would rename every node in the process."""
        params_file, map_path = self.arguments["params_file"], self.arguments["map"]
        files = [expanded(params_file)] if params_file else []
        texts: dict[str, Any] = self._substitutions(params_file) if params_file else {}
        if map_path:
            texts["yaml_filename"] = map_path
        parameters = {**{name: ParameterValue(text, value_type=str) for name, text in texts.items()}, **parameters}
        return self.node(
            "mrl_ros",
            executable,
            [*files, parameters],
            respawn=self.flag("use_respawn"),
            respawn_delay=1.0,
            **options,
        )

    def rviz(self, usual: str = "localization") -> list[Node]:
        view = self.arguments["rviz"].lower()
        if view not in RVIZ_VIEWS:
            if not self.flag("rviz"):
                return []
            view = usual
        return [self.node("rviz2", "rviz2", [], arguments=["-d", str(shared_file(f"rviz/{view}.rviz"))])]

    def node(self, package: str, executable: str, parameters: list[Any], **options: Any) -> Node:
        clock = {"use_sim_time": self.flag("use_sim_time")} if self.arguments["use_sim_time"] else {}
        return Node(
            package=package,
            executable=executable,
            namespace=self._namespace or None,
            parameters=[entry for entry in (*parameters, clock) if entry],
            remappings=[("/tf", "tf"), ("/tf_static", "tf_static")] if self.flag("namespaced_tf") else [],
            ros_arguments=["--log-level", self.arguments["log_level"]],
            output="screen",
            **options,
        )

    def _substitutions(self, params_file: str) -> dict[str, Any]:
        """Our values that hold `$(...)`. Those of other nodes may name packages that this machine lacks."""
        files = [read_blocks(params_file)]
        return {
            name: parse_substitution(value)
            for node in ("map_server", "pose_graph", "mcl")
            for name, value in values_for(f"{self._namespace}/{node}", files).items()
            if isinstance(value, str) and "$(" in value
        }
