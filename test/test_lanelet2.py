"""Lanelet2 files as their editors write them."""

import re

import numpy as np
import pytest
from pymap3d.enu import enu2geodetic

from mrl_ros.errors import InputError
from mrl_ros.geodesy import in_map
from mrl_ros.lanes.classes import COLOURS, KERB, LANE, LIGHT, MARKING, SIGN, STOP_LINE
from mrl_ros.lanes.lines import lengths
from mrl_ros.maps.folder import write_map
from mrl_ros.maps.prepared import Map
from mrl_ros.maps.sources import read_map

CORNERS = {1: (0, 2), 2: (30, 2), 3: (0, -2), 4: (30, -2)}  # of one lane, metres east and north
DEGREES = {number: enu2geodetic(*corner, 0, 35.0, 139.0, 0)[:2] for number, corner in CORNERS.items()}


def tags(**values):
    return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in values.items())


def osm(left=(1, 2), right=(3, 4), node_tags=lambda number: "", more="", **lanelet):
    nodes = [f'<node id="{n}" lat="{lat}" lon="{lon}">{node_tags(n)}</node>' for n, (lat, lon) in DEGREES.items()]
    ways = [
        f'<way id="{number}"><nd ref="{first}"/><nd ref="{last}"/>{tags(type=kind)}</way>'
        for number, (first, last), kind in ((10, left, "line_thin"), (11, right, "curbstone"))
    ]
    members = '<member type="way" ref="10" role="left"/><member type="way" ref="11" role="right"/>'
    relation = f'<relation id="20">{members}{tags(type="lanelet", **lanelet)}</relation>'
    return "\n".join(["<osm>", *nodes, *ways, relation, more, "</osm>"])


def autoware(number):
    """Far from the origin, as in an MGRS square, and turned by a quarter."""
    east, north = CORNERS[number]
    return tags(local_x=81000 + north, local_y=49000 - east, ele=40 + east / 10 + north / 50)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "map.osm").write_text(text, encoding)
        return read_map(tmp_path / "map.osm")

    return read


def segments(stored, kind):
    arrays = stored.layers["lanes"].arrays
    return arrays["segments"][arrays["classes"] == kind] + arrays["origin"]


def test_lines_are_placed_and_coloured(read):
    stored = read(osm())
    assert (stored.datum.latitude, stored.datum.longitude) == (35.0, 139.0)
    assert segments(stored, MARKING) == pytest.approx(np.array([[[0, 2, 0], [30, 2, 0]]]), abs=1e-3)
    points, colours = Map(stored).points(), stored.layers["lanes"].arrays["colour"]
    assert (colours[points[:, 1] < 0] == COLOURS[KERB]).all() and len(points) > 200


@pytest.mark.parametrize("left", [(1, 2), (2, 1)])
@pytest.mark.parametrize("right", [(3, 4), (4, 3)])
def test_traffic_has_the_left_bound_on_its_left_however_the_bounds_are_drawn(read, left, right):
    stored = read(osm(left, right, autoware))
    lane, arrays = segments(stored, LANE), stored.layers["lanes"].arrays
    assert [*lane[0, 0], *lane[-1, 1]] == pytest.approx([81000, 49000, 40, 81000, 48970, 43], abs=1e-3)
    assert arrays["banking"][arrays["classes"] == LANE] == pytest.approx(0.02, abs=1e-4)


def test_a_two_way_lanelet_is_two_lanes(read):
    assert lengths(segments(read(osm(one_way="no")), LANE)).sum() == pytest.approx(60, abs=0.01)


def test_local_coordinates_are_kept_and_the_degrees_lead_to_them(read):
    datum = read(osm(node_tags=autoware)).datum
    assert in_map(*DEGREES[2], 43.0, datum) == pytest.approx([81002, 48970, 43], abs=0.3)


@pytest.mark.parametrize("placeholder", ["", "0.0"])
def test_local_coordinates_alone_give_no_datum(read, placeholder):
    stored = read(re.sub(r'(lat|lon)="[^"]*"', rf'\1="{placeholder}"', osm(node_tags=autoware)))
    assert stored.datum is None and segments(stored, KERB)[0, 0] == pytest.approx([80998, 49000, 39.96], abs=1e-3)


def test_a_stray_height_leaves_the_map_level_and_a_missing_one_is_filled_in(read):
    assert not segments(read(osm(node_tags=lambda n: tags(ele=3) * (n == 1))), MARKING)[..., 2].any()
    assert (segments(read(osm(node_tags=lambda n: tags(ele=3) * (n != 1))), MARKING)[..., 2] == 3).all()


@pytest.mark.parametrize("mark", ['action="delete"', 'visible="false"'])
def test_deleted_elements_are_left_out(read, mark):
    more = f'<node id="5" {mark}/><way id="12" {mark}><nd ref="1"/><nd ref="5"/>{tags(type="stop_line")}</way>'
    assert Map(read(osm(more=more))).id == Map(read(osm())).id


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_encodings_of_windows(read, encoding):
    assert Map(read(osm(), encoding)).id == Map(read(osm())).id


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not valid XML"),
        (osm()[:-20], "not valid XML.*line"),
        (osm().replace("lanelet", "route"), "no lanelet"),
        (osm(subtype="crosswalk"), "no lanelet"),
        (osm(left=(1, 9)), "way 10 uses node 9"),
        (osm().replace('<way id="11"', '<way id="11" action="delete"'), "right bound of relation 20"),
        (re.sub("line_thin|curbstone", "virtual", osm()), "nothing for a camera"),
        (osm().replace('lat="35.', 'lat="35,', 1), "node 1 has lat='35,"),
        (osm().replace('lat="35.', 'lat="135.', 1), "node 1 has no position"),
        (osm().replace('lat="35.', 'lat="0.', 1), "way 10 leaps"),
        (osm(more='<node id="2" lat="35" lon="139"/>'), "two different elements called node 2"),
    ],
    ids=lambda value: value[:30],
)
def test_faults_are_named(read, text, cause):
    with pytest.raises(InputError, match=cause) as error:
        read(text)
    assert "map.osm" in str(error.value) and "\n" not in str(error.value)


def test_a_map_folder_holds_the_same_map(read, tmp_path):
    stored = read(osm(node_tags=autoware))
    write_map(tmp_path / "folder", stored)
    assert Map(read_map(tmp_path / "folder")).id == Map(stored).id


def test_the_example_map_of_lanelet2(shared):
    arrays = read_map(shared / "data/hdmap/mapping_example.osm").layers["lanes"].arrays
    counts = [len(set(arrays["lines"][arrays["classes"] == kind])) for kind in (STOP_LINE, SIGN, LIGHT)]
    assert counts == [28, 11, 10] and not arrays["points"][:, 2].any()
