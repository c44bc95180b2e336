"""The parameters of `loop_exchange`."""

from collections.abc import Iterator
from typing import Literal

from pydantic import Field

from mrl_ros.settings import FrameName, MclSettings
from mrl_ros.team.member import BANDWIDTH

AS_IN_MCL = (
    "global_frame_id",
    "odom_frame_id",
    "base_frame_id",
    "odom_topic",
    "imu_topic",
    "transform_tolerance",
    "scan_topic",
    "sensor_topics",
    "reliable_topics",
)


class TeamSettings(MclSettings):
    """It takes its sensors as `mcl` does, and has no use for the rest of that node's parameters."""

    tf_broadcast: bool = False  # of `map → odom`

    robot_name: str = Field("", description="What teammates call this robot. Empty: its namespace, else its host.")
    sensor: Literal["auto", "lidar", "laser", "camera"] = Field(
        "auto", description="`lidar`, `laser` or `camera`. `auto`: the first of these that the robot has."
    )
    team_topic: str = Field("/mrl_team", description="Robots that use the same name are a team.")
    team_frame_id: FrameName = Field("team", description="The team's frame.")
    bandwidth: float = Field(BANDWIDTH, ge=200, description="Bytes a second that this robot may send to its team.")
    attach_odom: bool = Field(True, description="Publish `team → odom`, unless a map or a localizer is running.")
    hand_over_fix: bool = Field(True, description="Give a lost `mcl` the pose that follows from a teammate's.")
    journal_filepath: str = Field(
        "", description="Keeps the drive across restarts. Empty: in the cache folder, by host, domain and namespace."
    )

    def parameters(self) -> Iterator[tuple[str, object, str]]:
        return (each for each in super().parameters() if each[0] in AS_IN_MCL or each[0] not in _OF_MCL)


_OF_MCL = {name for name, _, _ in MclSettings().parameters()}
