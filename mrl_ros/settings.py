"""Every setting, once. ROS parameters, the YAML file and the reference page are derived from this model."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from mrl_ros.errors import InputError
from mrl_ros.geometry import Transform, from_planar

Model = TypeVar("Model", bound="SettingsModel")


def _names(value: object) -> object:
    """ROS parameter files cannot hold an empty list, so text with commas serves as a list too."""
    names = value.split(",") if isinstance(value, str) else value
    return [name for name in names if str(name).strip()] if isinstance(names, list) else names


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
FrameName = Annotated[str, Field(pattern="[^/]"), AfterValidator(lambda name: name.lstrip("/"))]


class SettingsModel(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, str_strip_whitespace=True
    )

    @classmethod
    def from_parameters(cls: type[Model], values: Mapping[str, object]) -> Model:
        """From ROS's dotted names. Other names are passed over, as one file serves many nodes."""
        nested: dict[str, Any] = {}
        for name, _, _ in cls().parameters():
            if values.get(name) is not None:
                group, dot, member = name.partition(".")
                nested[group] = {**nested.get(group, {}), member: values[name]} if dot else values[name]
        try:
            return cls.model_validate(nested)
        except ValidationError as error:
            fault = error.errors()[0]
            name = ".".join(map(str, fault["loc"]))
            raise InputError(f"The parameter {name} cannot be {fault['input']!r}. {fault['msg']}.") from error

    def parameters(self) -> Iterator[tuple[str, object, str]]:
        """The dotted name, the value as ROS can hold it, and the description of each setting."""
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, SettingsModel):
                yield from ((f"{name}.{member}", held, text) for member, held, text in value.parameters())
            else:
                yield name, (list(value) or "") if isinstance(value, tuple) else value, field.description or ""


class ClockSettings(SettingsModel):
    use_sim_time: bool = Field(False, description="Take the time from `/clock`.")


class Settings(SettingsModel):
    global_frame_id: FrameName = Field("map", description="The map's frame.")
    odom_frame_id: FrameName = Field("odom", description="The odometry frame.")
    base_frame_id: FrameName = Field("base_link", description="The robot's frame, whose pose is reported.")
    odom_topic: str = Field("odom", description="Odometry messages, used only if tf has no odometry. Empty: none.")
    imu_topic: str = Field("imu", description="The IMU for a LiDAR or camera; failing that, any other. Empty: none.")
    gnss_topic: str = Field("fix", description="GNSS for a map with a datum; failing that, any other. Empty: none.")
    transform_tolerance: float = Field(
        1.0, ge=0, description="Seconds that a frame may wait for its transforms, and that `map → odom` is dated ahead."
    )

    auto_relocalize: bool = Field(True, description="Search the map unasked. If false, only when a service asks.")
    check_period: float = Field(2.0, gt=0, description="Seconds between whole-map checks while localized.")
    min_confidence: float = Field(0.93, gt=0.5, lt=1, description="The confidence that `localized` needs.")
    coast_limit: float = Field(
        0.5, gt=0, description="Metres of position uncertainty (one sigma) at which a tracked robot is lost."
    )
    random_seed: int = Field(0, description="Seeds the particles. Negative for a new seed at each start.")


class InitialPose(SettingsModel):
    x: float = Field(0.0, description="Metres.")
    y: float = Field(0.0, description="Metres.")
    yaw: float = Field(0.0, description="Radians.")


class MclSettings(Settings):
    """What the `mcl` node adds."""

    scan_topic: str = Field("", description="The one sensor topic to use. Empty: find the sensors by type.")
    sensor_topics: Names = Field((), description="Several sensor topics, in place of `scan_topic`.")
    reliable_topics: Names = Field((), description="Sensor topics to take reliably. Other scans are best effort.")
    sensor_timeout: float = Field(
        0.0, ge=0, description="Seconds without any frame before `lost`. 0: three usual periods, and at least 1 s."
    )

    tf_broadcast: bool = Field(True, description="Publish `map → odom`.")
    publish_best_guess: bool = Field(False, description="Publish `map → odom` even when not `localized`.")
    publish_odom_tf: bool = Field(False, description="Publish `odom → base` too, for a robot that does not.")

    set_initial_pose: bool = Field(False, description="Start from `initial_pose`, if the sensor agrees with it.")
    initial_pose: InitialPose = InitialPose()
    initialize_at_saved_pose: bool = Field(True, description="Start from the saved pose, if the sensor agrees with it.")
    save_pose_rate: float = Field(0.5, description="How often the pose is saved, in Hz. 0 or less: never.")
    saved_pose_filepath: str = Field(
        "", description="Where the pose is saved. Empty: in the cache folder, under the ROS domain and namespace."
    )

    @property
    def named_topics(self) -> tuple[str, ...]:
        """Empty if the sensors are to be found by type."""
        return self.sensor_topics or ((self.scan_topic,) if self.scan_topic else ())

    def topics_for(self, sensors: Collection[str]) -> tuple[str, ...]:
        """The named topics, for a map that was made for these sensors."""
        return self.named_topics

    @property
    def T_map_start(self) -> Transform | None:
        pose = self.initial_pose
        return from_planar(pose.x, pose.y, pose.yaw) if self.set_initial_pose else None


class MapServerSettings(SettingsModel):
    yaml_filename: str = Field("", description="The map's file. Setting it switches the map.")
    topic_name: str = Field("map", description="Where the grid is published, or taken from if there is no file.")
    frame_id: FrameName = Field("map", description="The map's frame.")
