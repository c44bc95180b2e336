"""Every setting, once. ROS parameters, the YAML file and the reference page are derived from this model."""

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    global_frame_id: str = Field("map", description="The map's frame.")
    odom_frame_id: str = Field("odom", description="The odometry frame.")
    base_frame_id: str = Field("base_link", description="The robot's frame, whose pose is reported.")

    auto_relocalize: bool = Field(True, description="Search the map unasked. If false, only when a service asks.")
    check_period: float = Field(2.0, gt=0, description="Seconds between whole-map checks while localized.")
    min_confidence: float = Field(0.97, gt=0.5, lt=1, description="The confidence that `localized` needs.")
    coast_limit: float = Field(
        0.5, gt=0, description="Metres of position uncertainty (one sigma) at which a tracked robot is lost."
    )
    random_seed: int = Field(0, description="Seeds the particles. Negative for a new seed at each start.")
