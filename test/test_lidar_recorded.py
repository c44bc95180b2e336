"""Real scans against the bare cloud of another pass."""

import numpy as np
from driving import is_right

from mrl_ros.frames import LidarFrame
from mrl_ros.geometry import from_row
from mrl_ros.localizer import Localizer
from mrl_ros.maps.prepared import prepare_map
from mrl_ros.results import Status
from mrl_ros.stored import CLOUD, StoredMap, point_layer


def recording(shared, name, part):
    folder = shared / "data" / "lidar" / name
    with np.load(folder / "scans.npz") as file:
        scans = np.split(file["points"].astype(np.float32) / 100, file["offsets"][1:-1])
    poses = np.loadtxt(folder / "poses.txt", ndmin=2)
    numbers = np.loadtxt(folder / f"{part}.txt", int, ndmin=1)
    return [(LidarFrame(0, "lidar", np.eye(4), scans[n]), from_row(poses[n, 1:])) for n in numbers]


def localizer_in(shared, name):
    points = np.vstack([frame.points @ T[:3, :3].T + T[:3, 3] for frame, T in recording(shared, name, "map")])
    return Localizer(prepare_map(StoredMap({CLOUD: point_layer(points)})))


def test_a_tilted_scanner_far_from_the_mapping_path_is_found_and_strangers_are_not(shared):
    localizer = localizer_in(shared, "ouster_indoor_hall")
    for frame, T in recording(shared, "ouster_indoor_hall", "query"):
        assert is_right(localizer.locate(frame), T, 0.3, 3)
    for frame, _ in recording(shared, "nclt_campus", "query")[::5]:
        assert localizer.locate(frame).status is Status.LOST


def test_a_reverse_pass_is_found_in_a_map_of_one_scan(shared):
    ((frame, T),) = recording(shared, "pair_kitti_reverse", "query")
    assert is_right(localizer_in(shared, "pair_kitti_reverse").locate(frame), T, 0.3, 2)
