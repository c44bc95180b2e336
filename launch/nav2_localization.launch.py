"""Takes the place of nav2_bringup's localization_launch.py, with the same arguments."""

from ament_index_python.packages import get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription

from mrl_ros.launching import Launcher, describe

MANAGER = "nav2_lifecycle_manager"


def start(context: LaunchContext) -> list[Action]:
    launcher = Launcher(context)
    autostart = launcher.flag("autostart")
    if MANAGER not in get_packages_with_prefixes():
        return [launcher.localizer("nav2_suite", {"autostart": False, "autostart_node": autostart}), *launcher.rviz()]
    managed = {"autostart": autostart, "node_names": ["map_server", "amcl"]}
    return [
        launcher.localizer("nav2_suite", {"autostart": False, "autostart_node": False}),
        launcher.node(MANAGER, "lifecycle_manager", [managed], name="lifecycle_manager_localization"),
        *launcher.rviz(),
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        start,
        *("map", "params_file", "namespace", "use_sim_time", "use_respawn", "log_level", "rviz"),
        autostart=("true", "Configure and activate the nodes."),
        use_composition=("false", "Has no effect: Python nodes cannot join a component container."),
        container_name=("nav2_container", "Has no effect."),
    )
