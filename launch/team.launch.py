"""On each robot: ros2 launch mrl_ros team.launch.py namespace:=NAME [map:=MAP]"""

from launch import Action, LaunchContext, LaunchDescription

from mrl_ros.launching import ARGUMENTS, Launcher, describe

SHARED = [name for name in ARGUMENTS if name != "map"]


def start(context: LaunchContext) -> list[Action]:
    launcher = Launcher(context)
    localizer = launcher.suite() if launcher.arguments["map"] else []
    return [*localizer, launcher.localizer("loop_exchange", {}), *launcher.rviz("team")]


def generate_launch_description() -> LaunchDescription:
    return describe(start, *SHARED, map=("", "A map to localize in as well. Empty: only find the teammates."))
