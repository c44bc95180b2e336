"""What is wrong with a robot's set-up, in the words that the nodes log and `mrl doctor` prints."""

from dataclasses import dataclass

from mrl_ros.messages.transforms import OutOfTimeError, TransformBuffer
from mrl_ros.settings import Settings


@dataclass(frozen=True)
class Finding:
    key: str  # the same whenever this fault is found, so that it can be told once
    cause: str
    fix: str
    blocking: bool = True  # false if localization goes on in spite of it

    def __str__(self) -> str:
        return f"{self.cause} {self.fix}"


def no_mounting(frame_id: str, buffer: TransformBuffer, settings: Settings) -> Finding:
    key, base = f"mounting:{frame_id}", settings.base_frame_id
    if not frame_id:
        return Finding(key, "The sensor's messages have an empty frame_id.", "Set the driver's frame_id parameter.")
    fix = "Publish the mounting on /tf_static (robot_state_publisher or static_transform_publisher), and record it"
    world = (settings.global_frame_id, settings.odom_frame_id)
    if others := [frame for frame in buffer.ancestors(frame_id) if frame not in world]:
        fix += f", or set base_frame_id to a frame that the sensor hangs from: {_listed(others)}"
    else:
        fix += f", or set base_frame_id to '{frame_id}' for the sensor's own pose"
    return Finding(key, f"No transform links the sensor's frame '{frame_id}' to the base frame '{base}'.", f"{fix}.")


def no_odometry(buffer: TransformBuffer, settings: Settings) -> Finding:
    odom, base = settings.odom_frame_id, settings.base_frame_id
    fix = "If the robot has odometry, publish it on /tf or as nav_msgs/Odometry"
    if others := [f for f in buffer.ancestors(base) + buffer.odometry_frames() if f != settings.global_frame_id]:
        fix += f", or set odom_frame_id to its frame (seen: {_listed(others)})"
    cause = f"There is no odometry from '{odom}' to '{base}', so motion is taken from the sensor alone."
    return Finding("odometry", cause, f"{fix}.", blocking=False)


def out_of_time(frame_id: str, error: OutOfTimeError) -> Finding:
    return Finding(
        f"time:{frame_id}",
        f"Messages from '{frame_id}' are stamped {error.offset} transform {error.link}, and are skipped.",
        "Check that this transform is still published, that all computers' clocks agree (chrony), and that "
        "use_sim_time is the same on every node.",
    )


def skewed(frame_id: str, seconds: float, blocking: bool = False) -> Finding:
    return Finding(
        f"skew:{frame_id}",
        f"The stamps from '{frame_id}' run {lag_text(seconds)} those of the odometry that arrives with them.",
        "Synchronize the computers' clocks (chrony), and give every node the same use_sim_time.",
        blocking,
    )


def standing_still(frame_id: str) -> Finding:
    return Finding(
        f"stamps:{frame_id}",
        f"The stamps from '{frame_id}' stand still.",
        "Check that the sensor still works, and that its driver stamps each message.",
    )


def lag_text(seconds: float) -> str:
    return f"{abs(seconds):.2f} s {'behind' if seconds > 0 else 'ahead of'}"


def malformed(frame_id: str, cause: str) -> Finding:
    return Finding(
        f"malformed:{frame_id}",
        f"A message from '{frame_id}' is skipped: {cause}.",
        "If this happens often, check the sensor's driver.",
        blocking=False,
    )


def uncalibrated(topic: str, cause: str) -> Finding:
    return Finding(
        f"calibration:{topic}",
        f"{topic} has no usable calibration: {cause}.",
        "Calibrate the camera at this resolution (camera_calibration), and publish and record its camera_info.",
    )


def left_uncalibrated(topic: str, info_topic: str) -> Finding:
    return Finding(
        f"calibration:{topic}",
        f"{topic} is not used, as it has no calibration.",
        f"If it is a camera, publish and record its CameraInfo on {info_topic}.",
        blocking=False,
    )


def left_slice(topic: str, cloud_topic: str) -> Finding:
    return Finding(
        f"slice:{topic}",
        f"{topic} is not used beside {cloud_topic}, as both come from one LiDAR.",
        "To use it, name it (--topic, or the sensor_topics parameter).",
        blocking=False,
    )


def body_frame(frame_id: str, *, corrected: bool) -> Finding:
    outcome = "It is taken to look along x" if corrected else "Unless it looks at the ceiling, poses will be wrong"
    return Finding(
        f"optical:{frame_id}",
        f"The z axis of the camera's frame '{frame_id}' points up, as in a body frame. {outcome}.",
        "Give the images an optical frame (z ahead, x right, y down), with 'optical' in its name.",
        blocking=False,
    )


def in_world(topic: str, frame_id: str) -> Finding:
    return Finding(
        f"world:{topic}",
        f"{topic} is in '{frame_id}', a frame of the world, so it is not what a sensor saw.",
        "Use the topic of the sensor's driver.",
    )


def no_point_times(frame_id: str) -> Finding:
    return Finding(
        f"times:{frame_id}",
        f"The points from '{frame_id}' have no times, so the robot's motion during a sweep is not taken out.",
        "That matters only for raw scans at speed: have the driver add a field t, time or timestamp.",
        blocking=False,
    )


def unmounted_imu(frame_id: str, settings: Settings) -> Finding:
    return Finding(
        f"imu:{frame_id}",
        f"The IMU is not used, as no transform links its frame '{frame_id}' to '{settings.base_frame_id}'.",
        "Publish its mounting on /tf_static, or set imu_topic to another IMU.",
        blocking=False,
    )


def copied(topic: str, original: str) -> Finding:
    return Finding(
        f"copy:{original}",
        f"{topic} repeats the messages of {original}. Each is used once, from the topic that brings it first.",
        "To choose, name one topic (--topic, or the scan_topic parameter).",
        blocking=False,
    )


def time_jumped(seconds: float) -> Finding:
    return Finding(
        "jump",
        f"Time jumped back by {seconds:.1f} s, so the motion before it is forgotten.",
        "That is normal for a looping bag or a restarted simulator; on a robot, set the clock before starting.",
        blocking=False,
    )


def _listed(frames: list[str]) -> str:
    return ", ".join(f"'{frame}'" for frame in dict.fromkeys(frames))
