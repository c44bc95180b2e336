import math
from dataclasses import replace

import numpy as np
import pytest
from driving import is_right, scan_at
from pymap3d import enu2geodetic

from mrl_ros.frames import GnssFix
from mrl_ros.geodesy import in_map
from mrl_ros.geometry import from_planar
from mrl_ros.grid import Grid
from mrl_ros.localizer import Localizer
from mrl_ros.maps.prepared import Map
from mrl_ros.results import Status
from mrl_ros.stored import Datum, StoredMap, grid_layer

DATUM = Datum(49.0, 8.4, 110.0, math.pi / 2)  # the map's x axis points north
DISTINCT = from_planar(26, 4.5, 1.0)


def fix_at(x, y):
    latitude, longitude, _ = enu2geodetic(-y, x, 0, DATUM.latitude, DATUM.longitude, DATUM.altitude)
    return GnssFix(0, latitude, longitude, None, tuple(np.eye(3).ravel()))


def located(grid, fix, datum=DATUM):
    site = Map(StoredMap({"grid": grid_layer(grid)}, datum))
    return Localizer(site).locate(replace(scan_at(grid, DISTINCT), gnss=fix))


def test_a_thousandth_of_a_degree_north_is_111_metres():
    assert in_map(49.001, 8.4, 110.0, DATUM) == pytest.approx([111.21, 0, 0], abs=0.02)


def test_a_fix_settles_which_of_two_halls(warehouse):
    twins = Grid(np.hstack([warehouse.cells] * 2), warehouse.resolution, warehouse.origin)
    assert located(twins, None).status is Status.AMBIGUOUS
    assert located(twins, fix_at(27, 6), datum=None).status is Status.AMBIGUOUS
    assert is_right(located(twins, fix_at(27, 6)), DISTINCT)


@pytest.mark.parametrize("fix", [fix_at(4, 15), fix_at(900, 900)])
def test_a_wrong_fix_does_not_outweigh_the_scan(warehouse, fix):
    belief = located(warehouse, fix)
    assert is_right(replace(belief, status=Status.LOCALIZED), DISTINCT)
