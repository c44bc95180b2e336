"""Map folders as releases wrote them, of simulated sites. They are never written again: a new format gets a new one."""

from pathlib import Path

import pytest
from camera_scene import HERE, shot
from driving import is_near

from mrl_ros.api import InputError, Localizer, load_map
from mrl_ros.maps.methods import LAYER_VERSIONS
from mrl_ros.sim.laser import Laser
from mrl_ros.sim.lidar import Lidar

FOLDERS = sorted(Path(__file__).with_name("stored_maps").iterdir())
FRAMES = {"laser": lambda: shot(sensor=Laser()), "lidar": lambda: shot(sensor=Lidar()), "camera": shot}
each_folder = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def test_the_newest_version_of_every_kind_is_kept():
    kept = {(kind, layer.version) for folder in FOLDERS for kind, layer in load_map(folder).stored.layers.items()}
    assert kept >= set(LAYER_VERSIONS.items())


@each_folder
def test_a_stored_map_keeps_its_id_and_still_serves(folder):
    site = load_map(folder)
    assert site.id == folder.name.rpartition(".")[2]
    (sensor,) = site.sensors
    assert site.layer(sensor)
    if sensor in FRAMES:
        metres, degrees = (1.5, 30) if site.coarse else (0.25, 4)
        guesses = Localizer(site).locate(FRAMES[sensor]()).hypotheses
        assert is_near(guesses[0].T_map_base, HERE, metres, degrees)


@each_folder
def test_damage_to_any_file_is_named(folder, tmp_path):
    for file in folder.iterdir():
        (tmp_path / file.name).symlink_to(file)
    for file in list(tmp_path.iterdir()):
        whole = file.read_bytes()
        file.unlink()
        file.write_bytes(whole[:-2])
        with pytest.raises(InputError, match=file.name):
            load_map(tmp_path)
        file.write_bytes(whole)
