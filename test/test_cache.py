from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from mrl_ros.errors import InputError
from mrl_ros.laser.layer import LaserLayer
from mrl_ros.maps import cache as map_cache
from mrl_ros.maps.prepared import Map, open_map, prepare_map
from mrl_ros.sim.worlds import room


@pytest.fixture(autouse=True)
def maps(tmp_path, monkeypatch):
    monkeypatch.setenv("MRL_CACHE", str(tmp_path))
    return tmp_path / "maps"


def prepared(grid):
    site = prepare_map(grid)
    site.layer("laser")
    return site


def test_a_map_is_prepared_once_however_many_ask(monkeypatch):
    calls, prepare = [], LaserLayer.prepare
    monkeypatch.setattr(LaserLayer, "prepare", lambda stored: calls.append(1) or prepare(stored))
    with ThreadPoolExecutor(4) as pool:
        sites = [*pool.map(prepared, [room(4, 3)] * 4), prepared(room(4, 3))]
    assert len(calls) == 1
    assert np.array_equal(open_map(sites[0].id).grid.cells, room(4, 3).cells)


def test_every_part_of_a_grid_is_in_its_id():
    grid = room(4, 3)
    others = [room(3, 4), replace(grid, resolution=0.1), replace(grid, origin=(0.0, 0.0, 1.0))]
    others.append(replace(grid, unexplored=np.eye(*grid.cells.shape, dtype=bool)))
    assert len({Map(each).id for each in [grid, *others]}) == 5


def test_a_grid_keeps_the_id_that_saved_poses_name_it_by(warehouse):
    assert Map(warehouse).id == "372f8687482cbc7d4d8f39a8"


@pytest.mark.parametrize("name", ["*/*.nearest.*.npy", "*/grid.cells.*.npy", "*Layer*/map.json"])
@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data[:-40], lambda data: data[:-9] + b"\xff" * 9, None])
def test_a_damaged_entry_is_built_again(maps, name, damage):
    prepared(room(4, 3))
    (file,) = maps.glob(name)
    whole = {each.name: each.read_bytes() for each in file.parent.iterdir()}
    file.unlink() if damage is None else file.write_bytes(damage(whole[file.name]))
    prepared(room(4, 3))
    assert {each.name: each.read_bytes() for each in file.parent.iterdir()} == whole


def test_the_longest_unused_map_makes_room(maps, monkeypatch):
    old = prepared(room(4, 3))
    monkeypatch.setattr(map_cache, "MAX_BYTES", 2.5 * sum(file.stat().st_size for file in maps.glob("*/*")))
    kept = [prepared(room(4, 3 + extra)) for extra in (0.05, 0.1)]
    assert [open_map(site.id).id for site in kept] == [site.id for site in kept]
    with pytest.raises(InputError, match="MRL_CACHE"):
        open_map(old.id)


def test_a_map_larger_than_the_cache_can_still_be_opened(monkeypatch):
    monkeypatch.setattr(map_cache, "MAX_BYTES", 1)
    assert open_map(prepared(room(4, 3)).id).layer("laser")


def test_a_cache_that_cannot_be_written_names_the_fix(maps):
    maps.write_text("in the way")
    with pytest.raises(InputError, match="set MRL_CACHE"):
        prepared(room(4, 3))
