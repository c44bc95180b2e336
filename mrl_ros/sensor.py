"""What a sensor supplies, so that the stages need to know no sensor."""

from typing import Protocol

from mrl_ros.frames import Frame
from mrl_ros.geometry import Array, Transform
from mrl_ros.results import Hint, Match


class View(Protocol):
    """One frame, held against the map."""

    @property
    def problem(self) -> str | None:
        """Why the frame shows too little to use, or None. The methods need a usable frame."""

    def search(self, hint: Hint | None) -> Transform:
        """A stack of rough `T_map_base`, best first, from the whole map or the hinted part."""

    def match(self, guesses: Transform, limit: int) -> list[Match]:
        """Refines a stack of rough `T_map_base` into at most `limit` distinct poses, best first."""

    def log_likelihood(self, particles: Array) -> Array:
        """A smooth, quick score for each row of x, y, yaw."""

    def motion_since(self, earlier: "View", guess: Transform) -> tuple[Transform, Array] | None:
        """`T_earlier_base` and its covariance from the two frames alone, or None if they do not overlap."""


class Layer(Protocol):
    """A map as prepared for one kind of sensor."""

    def view(self, frame: Frame) -> View: ...

    def sample_frame(self) -> Frame:
        """Any usable frame. Running it once compiles the kernels."""
