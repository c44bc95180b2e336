"""ros2 launch mrl_ros replay.launch.py map:=MAP bag:=BAG rviz:=true"""

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import SetEnvironmentVariable, Shutdown

from mrl_ros.launching import Launcher, describe

# A replay must neither start from the robot's saved pose nor overwrite it.
FORGETFUL = {"initialize_at_saved_pose": False, "save_pose_rate": 0.0}


def start(context: LaunchContext) -> list[Action]:
    launcher = Launcher(context, use_sim_time="true", use_respawn="false")
    bag, rate = launcher.arguments["bag"], launcher.arguments["rate"]
    player_arguments = ["--bag", bag, "--rate", rate, "--loop", str(launcher.flag("loop"))]
    rviz = launcher.rviz()
    at_end = None if rviz else Shutdown(reason="the bag has ended")
    return [
        # The recorded tf and scans must not reach a robot on the same network.
        SetEnvironmentVariable("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST"),
        *launcher.suite(FORGETFUL, on_exit=Shutdown(reason="a node has ended")),
        launcher.node("mrl_ros", "bag_player", [], arguments=player_arguments, on_exit=at_end),
        *rviz,
    ]


def generate_launch_description() -> LaunchDescription:
    return describe(
        start,
        *("params_file", "use_composition", "log_level", "rviz"),
        map=(None, "The map's file or folder."),
        bag=(None, "A ROS 2 or ROS 1 bag."),
        rate=("1.0", "A multiple of real time."),
        loop=("false", "Start again at the end."),
    )
