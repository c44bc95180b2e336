"""The drop-in's parameters, and what becomes of the rest of AMCL's."""

from collections.abc import Collection

from pydantic import Field

from mrl_ros.frames import LaserFrame
from mrl_ros.settings import FrameName, MclSettings, SettingsModel


class LifecycleSettings(SettingsModel):
    autostart: bool = Field(True, description="Configure and activate after 4 s, unless a lifecycle manager is there.")
    autostart_node: bool = Field(False, description="Configure and activate at once.")
    bond_heartbeat_period: float = Field(0.1, description="Seconds between the bond's beats. 0 or less: no bond.")


class AmclSettings(MclSettings):
    base_frame_id: FrameName = Field("base_footprint", description="The robot's frame, whose pose is reported.")
    scan_topic: str = Field("scan", description="The one sensor topic to use. Empty: find the sensors by type.")
    map_topic: str = Field("map", min_length=1, description="Where the map comes from.")
    first_map_only: bool = Field(False, description="Ignore every map after the first.")
    laser_min_range: float = Field(-1.0, description="Nearer hits are ignored. 0 or less: the scan's own limit.")
    laser_max_range: float = Field(100.0, description="Farther hits are ignored. 0 or less: the scan's own limit.")
    update_min_d: float = Field(0.25, description="Metres between `amcl_pose` messages. Every scan is tracked anyway.")
    update_min_a: float = Field(0.2, description="Radians between `amcl_pose` messages.")
    always_reset_initial_pose: bool = Field(False, description="Never start from the last pose, or a saved one.")

    def topics_for(self, sensors: Collection[str]) -> tuple[str, ...]:
        """Every stock parameter file names `scan`, which must not keep a map from the sensors it was made for."""
        is_stock = self.scan_topic == "scan" and not self.sensor_topics
        return () if is_stock and {*sensors} != {LaserFrame.sensor} else self.named_topics


# Accepted and without effect, by the reason why.
NOT_NEEDED = {
    "The motion model is omnidirectional, and the scan corrects it": (
        "robot_model_type alpha1 alpha2 alpha3 alpha4 alpha5"
    ),
    "The sensor model is part of what makes the confidence calibrated": (
        "laser_model_type max_beams laser_likelihood_max_dist sigma_hit z_hit z_rand z_short z_max lambda_short"
    ),
    "Unmapped obstacles are always allowed for": (
        "do_beamskip beam_skip_distance beam_skip_threshold beam_skip_error_threshold"
    ),
    "The number of particles follows the uncertainty": "min_particles max_particles pf_err pf_z resample_interval",
    "The whole-map search recovers, not random particles": (
        "recovery_alpha_fast recovery_alpha_slow freespace_downsampling"
    ),
    "The height comes from the map": "initial_pose.z",
    "Service introspection and QoS parameters are not offered; see `reliable_topics`": (
        "introspection_mode allow_parameter_qos_overrides"
    ),
}
