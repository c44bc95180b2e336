"""ros2 launch mrl_ros localization.launch.py map:=MAP"""

from launch import Action, LaunchContext, LaunchDescription

from mrl_ros.launching import ARGUMENTS, Launcher, describe


def start(context: LaunchContext) -> list[Action]:
    launcher = Launcher(context)
    return [*launcher.suite(), *launcher.rviz()]


def generate_launch_description() -> LaunchDescription:
    return describe(start, *ARGUMENTS)
