import gzip

import laspy
import numpy as np
import pytest

from mrl_ros.clouds import lzf, pcd, tables
from mrl_ros.clouds.files import read_cloud
from mrl_ros.errors import InputError

RNG = np.random.default_rng(3)
UTM = (RNG.uniform(-200, 200, (100, 3)) + np.array([512_345, 5_412_345, 300])).round(3)
INTENSITY = RNG.integers(1, 200, 100)
COLOUR = RNG.integers(0, 256, (100, 3))
PACKED = (COLOUR @ [1 << 16, 1 << 8, 1]).astype("u4")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(tables, "CHUNK", 32)
    monkeypatch.setattr(pcd, "CHUNK", 32)


def text(*columns):
    return "".join(" ".join(map(str, row)) + "\n" for row in zip(*columns, strict=True)).encode()


def pcd_file(data, points=UTM, rgb="f4"):
    header = (
        f"# .PCD v0.7\nVERSION 0.7\nFIELDS x y z _ intensity rgb _\nSIZE {'4 4 4' if data == 'ascii' else '8 8 8'} "
        f"1 2 4 1\nTYPE F F F U U F U\nCOUNT 1 1 1 2 1 1 1\nWIDTH 100\nHEIGHT 1\nPOINTS 100\nDATA {data}\n"
    )
    spare = np.zeros(100, "u1")
    columns = [*points.T, spare, spare, INTENSITY.astype("u2"), PACKED.view(rgb), spare]
    if data == "binary_compressed":
        plain = b"".join(column.tobytes() for column in columns)
        packed = b"".join(b"\x13" + plain[start : start + 20] for start in range(0, len(plain), 20))
        return header.encode() + np.uint32([len(packed), len(plain)]).tobytes() + packed
    return header.encode() + (text(*columns) if data == "ascii" else np.rec.fromarrays(columns).tobytes())


def ply_file(form):
    header = (
        f"ply\nformat {form} 1.0\ncomment café\nelement vertex 100\nproperty double x\nproperty double y\n"
        "property float64 z\nproperty uchar red\nproperty uchar green\nproperty uchar blue\n"
        "property float scalar_Intensity\nelement face 1\nproperty list uchar int vertex_indices\nend_header\n"
    )
    order = ">" if "big" in form else "<"
    columns = [*UTM.T.astype(f"{order}f8"), *COLOUR.T.astype("u1"), INTENSITY.astype(f"{order}f4")]
    body = text(*columns) + b"3 0 1 2\n" if form == "ascii" else np.rec.fromarrays(columns).tobytes() + bytes(13)
    return header.encode() + body


def write_las(path, unit=1.0, system=None):
    header = laspy.LasHeader(point_format=2)
    header.offsets, header.scales = UTM[0] / unit, [0.001] * 3
    if system:
        header.vlrs.append(laspy.vlrs.known.WktCoordinateSystemVlr(system))
    las = laspy.LasData(header)
    las.xyz, las.intensity, (las.red, las.green, las.blue) = UTM / unit, INTENSITY, COLOUR.T * 257
    las.write(path)
    return path


def read(folder, name, contents):
    (folder / name).write_bytes(contents)
    return read_cloud(folder / name)


def assert_whole(layer):
    arrays = layer.arrays
    assert [array.dtype for array in arrays.values()] == [np.float64, np.float32, np.float32, np.uint8]
    assert np.abs(arrays["points"] + arrays["origin"] - UTM).max() < 1e-3
    assert np.array_equal(arrays["intensity"], INTENSITY)
    assert np.array_equal(arrays["colour"], COLOUR)


SOUND = {
    "ascii.pcd": pcd_file("ascii"),
    "whole colours.pcd": pcd_file("ascii", rgb="u4"),
    "windows.PCD": b"\xef\xbb\xbf" + pcd_file("ascii").replace(b"\n", b" \r\n\r\n"),
    "binary.pcd": pcd_file("binary") + bytes(999),
    "compressed.pcd": pcd_file("binary_compressed"),
    **{f"{form}.ply": ply_file(form) for form in ("ascii", "binary_little_endian", "binary_big_endian")},
}


@pytest.mark.parametrize("name", SOUND)
def test_every_format_keeps_millimetres_in_utm(tmp_path, name):
    assert_whole(read(tmp_path, name, SOUND[name]))


@pytest.mark.parametrize("name", ["a.las", "a.laz"])
def test_las_is_read_and_refused_when_cut_off(tmp_path, name):
    assert_whole(read_cloud(path := write_las(tmp_path / name)))
    with pytest.raises(InputError, match="cut off"):
        read(tmp_path, name, path.read_bytes()[:-520])


def test_las_in_feet_becomes_metres_and_in_degrees_is_refused(tmp_path):
    degrees = 'GEOGCS["NAD83",UNIT["degree",0.0174]]'
    feet = f'PROJCS["plane",{degrees},PARAMETER["false_easting",0],UNIT["foot",0.3048]]'
    assert_whole(read_cloud(write_las(tmp_path / "feet.las", 0.3048, feet)))
    with pytest.raises(InputError, match="degrees"):
        read_cloud(write_las(tmp_path / "degrees.las", 1, degrees))


def test_points_without_a_return_are_left_out(tmp_path):
    points = UTM.copy()
    points[:40], points[50], points[60, 1] = np.nan, 0, np.inf
    arrays = read(tmp_path, "holes.pcd", pcd_file("binary", points)).arrays
    assert np.array_equal(arrays["intensity"], np.delete(INTENSITY, [*range(40), 50, 60]))
    assert np.abs(arrays["points"][0] + arrays["origin"] - UTM[40]).max() < 1e-3


FAULTY = [
    *((name, contents[:-1500], "cut off") for name, contents in SOUND.items()),
    ("a.pcd", SOUND["binary.pcd"][:60], "no header that ends in DATA"),
    ("a.pcd", b"", "empty"),
    ("a.pcd", SOUND["ascii.ply"], "is a PLY file"),
    ("a.bin", SOUND["binary.pcd"], "is a PCD file"),
    ("a.las", bytes(400), "damaged"),
    ("a.pcd", gzip.compress(SOUND["ascii.pcd"]), "archive"),
    ("a.pcd", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ("a.pcd", SOUND["ascii.pcd"].replace(b"DATA ascii", b"DATA binary"), "labelled as binary"),
    ("a.pcd", SOUND["binary.pcd"].replace(b"DATA binary", b"DATA ascii"), "labelled as ascii"),
    ("a.pcd", SOUND["binary.pcd"].replace(b"DATA binary", b"DATA binary_compressed"), "labelled as binary_compressed"),
    ("a.pcd", SOUND["compressed.pcd"].replace(b"\x13", b"\xff"), "damaged"),
    ("a.pcd", SOUND["binary.pcd"].replace(b"SIZE 8 8 8", b"SIZE 4 4 4"), "holds more than"),
    ("a.pcd", SOUND["binary.pcd"].replace(b"SIZE 8 8 8", b"SIZE 8 8"), "do not agree"),
    ("a.pcd", SOUND["binary.pcd"].replace(b"POINTS 100", b"POINTS 10000000000"), "cut off"),
    ("a.pcd", SOUND["binary.pcd"].replace(b"x y z", b"a b c"), "no x, y and z"),
    ("a.pcd", SOUND["ascii.pcd"].replace(str(UTM[70, 0]).encode(), b"1,5"), "'1,5 .* in line 81"),
    ("a.pcd", pcd_file("binary", UTM * np.nan), "no valid points"),
    ("a.bin", np.ones(41, "f4").tobytes(), "4 bytes are left"),
    ("a.bin", RNG.normal(0, 9, (400, 5)).astype("f4").tobytes(), "another layout"),
]


@pytest.mark.parametrize(("name", "contents", "cause"), FAULTY, ids=[cause for *_, cause in FAULTY])
def test_a_faulty_file_names_its_cause(tmp_path, name, contents, cause):
    with pytest.raises(InputError, match=f"{name} .*{cause}"):
        read(tmp_path, name, contents)


def test_lzf_repeats_what_it_has_written():
    unpacked = np.empty(26, np.uint8)
    assert lzf.decompress(np.uint8([1, 5, 6, 2 << 5, 1, 7 << 5, 11, 0]), unpacked)
    assert unpacked.tolist() == [5, 6] * 3 + [6] * 20


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("cloudcompare_binary.ply", 69_792 - 5_107),
        ("e1r_fastlio_binary.pcd", 24_827),
        ("forest_utm.laz", 37_657),
        ("kitti_hdl64_raw.bin", 126_661),
        ("lamppost_ascii.pcd", 1_771),
        ("organized_nan_compressed.pcd", 640 * 480 - 57_553),
        ("ouster_os1_binary.pcd", 37_101),
        ("ring_timestamp_compressed.pcd", 8_572),
        ("velodyne_padding_ring_binary.pcd", 63_338),
        ("width_zero_binary.pcd", 26_585),
    ],
)
def test_files_of_real_programs(shared, name, count):
    points = read_cloud(shared / "data" / "formats" / name).arrays["points"]
    assert len(points) == count
    assert np.abs(points).max() < 300
