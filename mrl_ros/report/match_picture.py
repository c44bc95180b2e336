"""What a view shows of itself, if it can."""

from typing import Protocol, runtime_checkable

from mrl_ros.frames import Frame
from mrl_ros.geometry import Array, Transform
from mrl_ros.maps.prepared import Map


@runtime_checkable
class Pictured(Protocol):
    def picture(self, T_map_base: Transform | None) -> Array:
        """The frame beside what it matches at this pose, as rows x columns x red, green and blue bytes."""


def match_picture(site: Map, frame: Frame, T_map_base: Transform | None) -> Array | None:
    view = site.view(frame) if frame.sensor in (*site.sensors, *site.stand_ins) else None
    return view.picture(T_map_base) if isinstance(view, Pictured) else None
