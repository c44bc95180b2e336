"""What a check-up keeps of one topic or sensor, and what it makes of a sensor's frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median
from typing import cast

import numpy as np

from mrl_ros.frames import SECOND, CameraFrame, DepthFrame, Frame, LabelFrame, LaserFrame, LensFrame, LidarFrame
from mrl_ros.geometry import Array, to_planar
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.sensors import frame_points

MIN_POINTS = 20
MAX_TILT = 10.0  # degrees
MAX_LEAN = 45.0  # degrees between the base's z axis and the IMU's up
MIN_CONTRAST = 3.0  # grey levels, as a standard deviation


@dataclass
class Stream:
    topic: str = ""
    stamps: list[float] = field(default_factory=list)
    lags: list[float] = field(default_factory=list)

    def add(self, topic: str, stamp: int, arrival_ns: int) -> None:
        self.topic = self.topic or topic
        if topic == self.topic:
            self.stamps.append(stamp / SECOND)
            self.lags.append((arrival_ns - stamp) / SECOND)

    @property
    def period(self) -> float:
        """NaN until there are two messages."""
        return float(np.median(np.diff(self.stamps))) if len(self.stamps) > 1 else math.nan

    def __str__(self) -> str:
        return f"{self.topic}, {len(self.stamps)} messages" + (
            f" at {1 / self.period:.1f} Hz" if self.period > 0 else ""
        )


@dataclass
class SensorStream(Stream):
    frame_id: str = ""
    sensor: str = ""
    contents: list[float] = field(default_factory=list)  # of each frame: its valid points, or its contrast
    last_frame: Frame | None = None

    def add_frame(self, frame: Frame) -> None:
        self.last_frame = frame
        if isinstance(frame, CameraFrame):
            self.contents.append(float(frame.image[::8, ::8].std()))
        elif isinstance(frame, LensFrame):
            self.contents.append(np.count_nonzero(_pixels(frame) > 0))
        else:
            self.contents.append(len(frame.points if isinstance(frame, LidarFrame) else frame_points(frame)))

    def description(self) -> str:
        if (frame := self.last_frame) is None:
            return str(self)
        if isinstance(frame, LensFrame):
            return f"{self}, {_describe_camera(frame)}"
        x, y, yaw = to_planar(frame.T_base_sensor)
        parts = [str(self), f"{median(self.contents):.0f} points each"]
        if isinstance(frame, LidarFrame) and frame.times is not None:
            parts.append(f"taken from {frame.times.min():.3f} to {frame.times.max():.3f} s after the stamp")
        parts.append(f"at x {x:.2f} m, y {y:.2f} m, yaw {math.degrees(yaw):.0f} degrees")
        return ", ".join(parts + ["upside down"] * (_degrees(frame.T_base_sensor[2, 2]) > 90))

    def findings(self) -> Iterator[Finding]:
        if (frame := self.last_frame) is None:
            return
        name, contents = self.frame_id, median(self.contents)
        if isinstance(frame, CameraFrame):
            if contents < MIN_CONTRAST:
                cause = f"A typical image on {self.topic} is blank."
                yield Finding(f"blank:{name}", cause, "Uncover the camera, and check its exposure.")
        elif contents < MIN_POINTS:
            cause = f"A typical message on {self.topic} holds only {contents:.0f} valid points."
            yield Finding(
                f"points:{name}", cause, "Uncover the sensor, and check range_min and range_max in its driver."
            )
        tilt = _degrees(abs(frame.T_base_sensor[2, 2]))
        if isinstance(frame, LaserFrame) and tilt > MAX_TILT:
            cause = f"The sensor '{name}' is tilted by {tilt:.0f} degrees, so it sees the floor or ceiling."
            fix = "Level it, or correct its transform (angles are radians)."
            yield Finding(f"tilt:{name}", cause, fix, blocking=False)
        if frame.up is not None and (lean := _degrees(frame.up[2])) > MAX_LEAN:
            cause = f"By the IMU, the base is {lean:.0f} degrees from upright."
            fix = "If it is not, correct the IMU's transform or its sign (+g is up at rest), or empty imu_topic."
            yield Finding("lean", cause, fix, blocking=False)


def _describe_camera(frame: LensFrame) -> str:
    height, width = _pixels(frame).shape[:2]
    lens = "fisheye" if frame.fisheye else "distorted" if len(frame.distortion) else "no distortion"
    (ahead_x, x), (ahead_y, y), (ahead_z, z) = frame.T_base_sensor[:3, 2:].tolist()
    return (
        f"{width} x {height} ({frame.sensor}), focal length {frame.K[0, 0]:.0f}, {lens}, "
        f"at x {x:.2f} m, y {y:.2f} m, z {z:.2f} m, looking at yaw {round(math.degrees(math.atan2(ahead_y, ahead_x)))} "
        f"and {round(90 - _degrees(ahead_z))} degrees up"
    )


def _pixels(frame: LensFrame) -> Array:
    if isinstance(frame, DepthFrame):
        return frame.depth
    return frame.labels if isinstance(frame, LabelFrame) else cast(CameraFrame, frame).image


def _degrees(cosine: float) -> float:
    return math.degrees(math.acos(np.clip(cosine, -1, 1)))
