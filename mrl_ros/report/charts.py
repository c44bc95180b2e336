"""Charts of a table over time, reduced to a fixed number of columns so that hours take no more room than seconds."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mrl_ros.frames import SECOND
from mrl_ros.geometry import Array
from mrl_ros.report.canvas import round_length
from mrl_ros.report.table import Row
from mrl_ros.results import Status

WIDTH, HEIGHT = 1000, 100  # of a chart's SVG view box
MARK_WIDTH = 2.0  # per cent
LEVEL = 0.3  # metres; a run whose height varies less gets no chart of it
WORST_FIRST = (Status.LOST, Status.AMBIGUOUS, Status.LOCALIZED)


class Chart(NamedTuple):
    title: str
    outline: str  # the points of an SVG polygon, from each column's lowest value to its highest
    ticks: list[tuple[float, str]]  # per cent from the top, and label


class Span(NamedTuple):
    start: int
    width: int
    status: Status


class Timeline:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows
        steps = np.diff([row.stamp_ns for row in rows], prepend=rows[0].stamp_ns) / SECOND
        # Time runs on where a bag loops, and stands still for a frame that is only a little late.
        self.seconds: Array = np.maximum.accumulate(np.cumsum(np.where(steps < -1, 0, steps)))
        self.duration = float(self.seconds[-1])
        columns = (self.seconds / (self.duration or 1) * (WIDTH - 1)).astype(int)
        self._columns, self._firsts = np.unique(columns, return_index=True)

    def ticks(self) -> list[tuple[float, str]]:
        """Per cent from the left, and label."""
        if self.duration == 0:
            return []
        unit, name = _time_unit(self.duration)
        values = np.arange(0, self.duration / unit, round_length(self.duration / unit / 4))
        return [(100 * value * unit / self.duration, f"{value:g} {name}") for value in values]

    def marks(self, indices: Sequence[int]) -> Array:
        """Per cent from the left for a mark at each of these rows, pushed apart where they would overlap."""
        needed = MARK_WIDTH * np.arange(len(indices))
        wanted = 100 * self.seconds[list(indices)] / (self.duration or 1)
        lefts: Array = np.maximum.accumulate(wanted - needed).clip(max=100 - needed[-1]) + needed
        return lefts

    def spans(self) -> list[Span]:
        """The worst status in each column, so that a short loss in a long run still shows."""
        ranks = np.minimum.reduceat([WORST_FIRST.index(row.status) for row in self._rows], self._firsts)
        widths = np.diff(self._columns, append=WIDTH)
        spans: list[Span] = []
        for rank, run in groupby(np.repeat(ranks, widths)):
            spans.append(Span(spans[-1].start + spans[-1].width if spans else 0, len(list(run)), WORST_FIRST[rank]))
        return spans

    def charts(self) -> list[Chart]:
        return [self._confidence(), *filter(None, [self._height()]), self._milliseconds()]

    def _confidence(self) -> Chart:
        heights = np.array([row.confidence for row in self._rows])
        return Chart("Confidence", self._outline(heights), [(0, "1"), (50, "0.5"), (100, "0")])

    def _height(self) -> Chart | None:
        fixes = {
            index: row.T_map_base[2, 3]
            for index, row in enumerate(self._rows)
            if row.status is Status.LOCALIZED and row.T_map_base is not None
        }
        if not fixes or np.ptp(metres := np.array(list(fixes.values()))) < LEVEL:
            return None
        latest = np.searchsorted(list(fixes), np.arange(len(self._rows)), side="right").clip(min=1) - 1
        step = round_length(np.ptp(metres) / 2)
        low, high = math.floor(metres.min() / step + 0.1), math.ceil(metres.max() / step - 0.1)
        ticks = [(100 * (high - tick) / (high - low), f"{tick * step:g}") for tick in range(low, high + 1)]
        return Chart("Height at the latest fix, m", self._outline((metres[latest] / step - low) / (high - low)), ticks)

    def _milliseconds(self) -> Chart:
        powers = np.log10(np.maximum([row.ms for row in self._rows], 0.1))
        low = math.floor(powers.min())
        span = max(math.ceil(powers.max()) - low, 1)
        ticks = [(100 - 100 * step / span, f"{10.0 ** (low + step):g}") for step in range(span + 1)]
        return Chart("Time per frame, ms", self._outline((powers - low) / span), ticks)

    def _outline(self, heights: Array) -> str:
        tops, bottoms = (HEIGHT * (1 - extreme.reduceat(heights, self._firsts)) for extreme in (np.maximum, np.minimum))
        corners = zip([*self._columns, *self._columns[::-1]], [*tops, *bottoms[::-1]], strict=True)
        return " ".join(f"{x},{y:.1f}" for x, y in corners)


def duration_text(seconds: float) -> str:
    unit, name = _time_unit(seconds)
    return f"{seconds / unit:.1f} {name}"


def _time_unit(seconds: float) -> tuple[int, str]:
    return (3600, "h") if seconds >= 3 * 3600 else (60, "min") if seconds >= 600 else (1, "s")
