"""The settings of the back-end that runs while localizing."""

from pydantic import Field

from mrl_ros.graph.kernels import Kernel
from mrl_ros.settings import MclSettings, SettingsModel


class GraphSettings(SettingsModel):
    robust_kernel: Kernel = Field(
        "gnc", description="How a fix that disagrees is weighed: gnc, huber, cauchy, geman_mcclure or dcs."
    )
    smoothing_time: float = Field(
        0.15, ge=0, description="The time constant, in seconds, with which small corrections reach tf. 0: at once."
    )


class SuiteSettings(SettingsModel):
    use_pose_graph: bool = Field(False, description="Leave `map → odom`, the pose and the status to `pose_graph`.")


class ReplaySettings(GraphSettings, MclSettings):
    """Those of all the stages, for a command that runs them in a row."""
