"""What a sensor saw at one moment."""

from dataclasses import dataclass
from typing import ClassVar

from mrl_ros.geometry import Array, Transform

SECOND = 1_000_000_000


@dataclass(frozen=True, eq=False)
class Frame:
    sensor: ClassVar[str]  # names the map layer that can use this frame
    stamp_ns: int
    frame_id: str
    T_base_sensor: Transform


@dataclass(frozen=True, eq=False)
class LaserFrame(Frame):
    sensor: ClassVar[str] = "laser"
    angles: Array  # float64 radians about the sensor's z axis, one per beam
    ranges: Array  # float64 metres; NaN wherever the beam gave no valid hit
