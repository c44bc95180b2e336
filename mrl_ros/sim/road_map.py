"""A drawn Lanelet2 map: an avenue of two lanes each way, with long stretches that are alike and a few crossings."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np
from pymap3d.enu import enu2geodetic

from mrl_ros.geometry import Array

LATITUDE, LONGITUDE = 48.0, 11.0
LANE_WIDTH, SIDE_STREET, BLOCK = 3.5, 8.0, 40.0
BEND_RADIUS, HILL_WAVELENGTH = 250.0, 300.0


class Avenue:
    """It starts at the origin along x, and bends to the left after `straight` metres."""

    def __init__(
        self,
        length: float = 600.0,
        crossings: Sequence[float] = (60, 200, 420),
        straight: float = 300,
        hills: float = 0,
    ) -> None:
        self._straight, self._hills = straight, hills
        self._osm = Element("osm", version="0.6")
        gaps = [(metres, metres + SIDE_STREET) for metres in crossings]
        cuts = sorted({*np.arange(0, length, BLOCK).tolist(), length, *(end for gap in gaps for end in gap)})
        for start, end in pairwise(cuts):
            self._block(start, end, open_sides=any(first <= start < last for first, last in gaps))
        for first, last in gaps:
            self._crossing(first, last)

    def write(self, path: Path) -> None:
        indent(self._osm)
        ElementTree(self._osm).write(path, encoding="UTF-8", xml_declaration=True)

    def place(self, along: Array | float, left: Array | float) -> Array:
        """x, y and z along the last axis."""
        angle, radius = np.maximum(along - self._straight, 0) / BEND_RADIUS, BEND_RADIUS - left
        x, y = np.minimum(along, self._straight) + radius * np.sin(angle), BEND_RADIUS - radius * np.cos(angle)
        return np.stack(np.broadcast_arrays(x, y, self._hills * np.sin(2 * np.pi * along / HILL_WAVELENGTH)), axis=-1)

    def _block(self, start: float, end: float, *, open_sides: bool) -> None:
        along = np.linspace(start, end, 2 + int((end - start) / 4))
        types = ["virtual"] * 5 if open_sides else ["curbstone", *["line_thin"] * 3, "curbstone"]
        ways = [self._way(kind, self.place(along, (k - 2) * LANE_WIDTH)) for k, kind in enumerate(types)]
        for left, right in ((1, 0), (2, 1), (2, 3), (3, 4)):
            lanelet = self._add("relation", {"type": "lanelet", "subtype": "road", "one_way": "yes"})
            SubElement(lanelet, "member", type="way", role="left", ref=ways[left])
            SubElement(lanelet, "member", type="way", role="right", ref=ways[right])

    def _crossing(self, first: float, last: float) -> None:
        for side, stop in ((-1, first - 2), (1, last + 2)):
            self._way("stop_line", self.place(stop, side * np.array([0, 2 * LANE_WIDTH])))
            self._way("traffic_sign", self.place(stop, side * (2 * LANE_WIDTH + np.array([0.5, 1.1]))))
            for corner in (first, last):
                self._way("curbstone", self.place(corner, side * np.array([2 * LANE_WIDTH, 25])))

    def _way(self, kind: str, points: Array) -> str:
        nodes = []
        for x, y, z in points.tolist():
            latitude, longitude, _ = enu2geodetic(x, y, z, LATITUDE, LONGITUDE, 0.0)
            nodes.append(self._add("node", {"ele": f"{z:.3f}"}, lat=f"{latitude:.10f}", lon=f"{longitude:.10f}"))
        way = self._add("way", {"type": kind})
        way.extend(Element("nd", ref=node.attrib["id"]) for node in nodes)
        return way.attrib["id"]

    def _add(self, kind: str, tags: dict[str, str], **attributes: str) -> Element:
        element = SubElement(self._osm, kind, {"id": str(len(self._osm) + 1), **attributes})
        element.extend(Element("tag", k=key, v=value) for key, value in tags.items())
        return element
