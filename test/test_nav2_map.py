import math

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image

from mrl_ros.maps.nav2 import MapImageError, MapMetadataError, MissingMapError, grid_warnings, read_grid

CLEAN = (
    "image: m.png\nresolution: 0.05\norigin: [-1.0, 2.0, 0.0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
)
GREYS = np.array([[0, 205, 254], [254, 254, 0]], np.uint8)
CELLS = [[0, 0, 100], [100, -1, 0]]


def write(folder, text=CLEAN, image=None, name="m.png"):
    (image or Image.fromarray(GREYS)).save(folder / name)
    (folder / "m.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "m.yaml"


def expected_cell(grey, alpha, mode, negate, free, occupied):
    """The map server's rule, for one pixel."""
    if mode == "raw":
        return grey if grey <= 100 else -1
    p = np.float32(grey) / np.float32(255)
    p = p if negate else np.float32(1) - p
    if alpha < 255:
        return -1
    if p <= np.float32(free):
        return 0
    if p >= np.float32(occupied):
        return 100
    scaled = (p - np.float32(free)) / np.float32(occupied - free) * np.float32(100)
    return math.floor(scaled + 0.5) if mode == "scale" else -1


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    greys=arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=8)),
    alpha=st.sampled_from([0, 254, 255]),
    mode=st.sampled_from(["trinary", "scale", "raw"]),
    negate=st.booleans(),
    free=st.sampled_from([0.0, 0.196, 0.2, 0.25, 0.7]),
    occupied=st.sampled_from([0.6, 0.65, 1.0]),
)
def test_any_image_follows_the_rule(tmp_path_factory, greys, alpha, mode, negate, free, occupied):
    alphas = np.full_like(greys, 255)
    alphas[0, 0] = alpha
    fields = {"mode": mode, "negate": negate, "free_thresh": free, "occupied_thresh": occupied}
    text = yaml.safe_dump(yaml.safe_load(CLEAN) | fields)
    grid = read_grid(write(tmp_path_factory.mktemp("map"), text, Image.fromarray(np.dstack([greys, alphas]))))
    expected = np.vectorize(expected_cell)(greys.astype(int), alphas, mode, negate, free, occupied)
    assert grid.cells.dtype == np.int8
    assert grid.cells.tolist() == expected[::-1].tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "---\n# Erdgeschoß\n\n" + CLEAN + "...\n",
        CLEAN.replace(": ", ":\t").replace("\n", " \t\n"),
        CLEAN.replace("0.05", '"0.05"').replace("m.png", "'m.png'"),
        CLEAN.replace("0.05", "5e-2"),
        CLEAN.replace("[-1.0, 2.0, 0.0]", "[-1, 2, 0]"),
        CLEAN.replace("[-1.0, 2.0, 0.0]", "\n- -1.\n- +2\n- .0"),
        CLEAN.replace("negate: 0", "negate: False"),
        CLEAN + "mode: Trinary\nsaved_by: someone\nnegate: 0\n",
        CLEAN.replace("m.png", "./m.png"),
        CLEAN.replace("m.png", "~/m.png"),
        CLEAN.replace("m.png", "{folder}/m.png"),
    ],
)
def test_yaml_as_people_save_it(tmp_path, monkeypatch, text):
    monkeypatch.setenv("HOME", str(tmp_path))
    write(tmp_path, text.format(folder=tmp_path))
    grid = read_grid("~/m.yaml")
    assert (grid.cells.tolist(), grid.resolution, grid.origin) == (CELLS, 0.05, (-1, 2, 0))
    assert grid_warnings(grid) == []


@pytest.mark.parametrize("name", ["a b é.pgm", "~m.bmp", "m.tiff"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_image_names_and_formats(tmp_path, name, mode):
    path = write(tmp_path, CLEAN.replace("m.png", name), Image.fromarray(GREYS).convert(mode), name)
    assert read_grid(path).cells.tolist() == CELLS


@pytest.mark.parametrize(
    "content",
    [
        b"P2\n# by hand\n3 2\n255\n0 205 254\n254 254 0\n",
        b"P5 3 2 65535\n" + (GREYS.astype(">u2") * 257).astype(">u2").tobytes(),
        b"P5 3 2 100\n" + bytes([0, 60, 100, 100, 100, 0]),
    ],
)
def test_pgm_of_any_depth(tmp_path, content):
    path = write(tmp_path, CLEAN.replace("m.png", "m.pgm"))
    (tmp_path / "m.pgm").write_bytes(content)
    assert read_grid(path).cells.tolist() == CELLS


def test_colours_become_the_greys_that_graphicsmagick_gives(tmp_path):
    image = Image.fromarray(np.array([[[255, 0, 0], [0, 100, 0], [0, 0, 200], [99, 99, 99]]], np.uint8))
    assert read_grid(write(tmp_path, CLEAN + "mode: raw", image)).cells.tolist() == [[76, 58, 22, 99]]


def test_a_transparent_palette_entry_is_unknown(tmp_path):
    image = Image.fromarray(GREYS).convert("P")
    image.info["transparency"] = 0
    assert read_grid(write(tmp_path, image=image)).cells.tolist() == [[0, 0, -1], [-1, -1, 0]]


def test_unknown_grey_read_as_free_is_kept_apart(tmp_path):
    grid = read_grid(write(tmp_path, CLEAN.replace("0.196", "0.25")))
    assert grid.cells[1, 1] == 0
    assert grid.free().tolist() == [[True, True, False], [False, False, True]]
    (warning,) = grid_warnings(grid)
    assert "free_thresh" in warning


def test_a_floor_drawn_in_that_grey_stays_free(tmp_path):
    image = Image.fromarray(np.array([[0, 205]], np.uint8))
    assert read_grid(write(tmp_path, CLEAN.replace("0.196", "0.25"), image)).free().tolist() == [[False, True]]


def test_origin_yaw_is_honoured_with_a_warning(tmp_path):
    grid = read_grid(write(tmp_path, CLEAN.replace("2.0, 0.0", f"2.0, {math.pi / 2}")))
    assert grid.T_map_grid @ [1, 0, 0, 1] == pytest.approx([-1, 3, 0, 1])
    assert "costmap" in grid_warnings(grid)[0]


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("", MapMetadataError, "not a map"),
        (CLEAN.replace("]", ""), MapMetadataError, "line 3"),
        (CLEAN.replace("negate: 0\n", ""), MapMetadataError, "no `negate`"),
        (CLEAN.replace("0.05", "0,05"), MapMetadataError, "bad `resolution`"),
        (CLEAN.replace("0.05", "0"), MapMetadataError, "bad `resolution`"),
        (CLEAN.replace("2.0, 0.0", "2.0"), MapMetadataError, "bad `origin`"),
        (CLEAN.replace("2.0, 0.0", "2.0, nan"), MapMetadataError, "bad `origin`"),
        (CLEAN + "mode: binary\n", MapMetadataError, "bad `mode`"),
        (CLEAN + "free_thresh: 0.25\n", MapMetadataError, "twice"),
        (CLEAN.encode("utf-16"), MapMetadataError, "UTF-8"),
        (CLEAN.replace("m.png", "other.png"), MapImageError, "other.png does not exist"),
        (CLEAN.replace("m.png", "m.yaml"), MapImageError, "Cannot read the image"),
    ],
)
def test_faults_are_named_in_one_line(tmp_path, text, error, words):
    with pytest.raises(error, match=words) as raised:
        read_grid(write(tmp_path, text))
    assert "\n" not in str(raised.value)


def test_a_missing_file_and_the_image_in_place_of_the_yaml(tmp_path):
    with pytest.raises(MissingMapError):
        read_grid(tmp_path / "m.yaml")
    write(tmp_path)
    with pytest.raises(MapMetadataError, match="right file"):
        read_grid(tmp_path / "m.png")


@pytest.mark.parametrize("name", ["m.png", "m.pgm"])
def test_a_cut_off_image(tmp_path, name):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (50, 50), np.uint8))
    path = write(tmp_path, CLEAN.replace("m.png", name), noise, name)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:1000])
    with pytest.raises(MapImageError, match="Cannot read"):
        read_grid(path)


def test_the_size_limit_needs_only_the_header(tmp_path):
    path = write(tmp_path)
    (tmp_path / "m.png").write_bytes(b"P5 20000 10001 255\n")
    with pytest.raises(MapImageError, match="20000 x 10001 cells, over the limit of 200 million"):
        read_grid(path)


def test_real_maps_follow_the_rule(shared):
    paths = sorted(shared.glob("data/maps/*/*.yaml"))
    assert paths
    for path in paths:
        fields = yaml.safe_load(path.read_text())
        colours = np.asarray(Image.open(path.parent / fields["image"]).convert("RGB"))
        greys = np.rint(257 * (colours @ [0.299, 0.587, 0.114])).astype(int) // 257
        rule = fields.get("mode", "trinary"), fields["negate"], fields["free_thresh"], fields["occupied_thresh"]
        cells = np.array([expected_cell(grey, 255, *rule) for grey in range(256)])
        assert np.array_equal(read_grid(path).cells, cells[greys[::-1]]), path
