"""The CPU time of decoding sensor messages, and the time and memory of reading large cloud files. All are simulated.

python benchmarks/reading.py [--points 20000000]
"""

import argparse
import statistics
import sys
import time
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import laspy
import numpy as np

from mrl_ros.clouds.files import read_cloud
from mrl_ros.messages.images import decode_depth, decode_picture
from mrl_ros.messages.point_clouds import decode_cloud

sys.path.insert(0, str(Path(__file__).parent.parent / "test"))
import bag_helpers

RNG = np.random.default_rng(40)
OUSTER = {"names": ["x", "y", "z", "intensity", "t"], "formats": ["f4"] * 4 + ["u4"], "offsets": [0, 4, 8, 16, 20]}


def milliseconds(decode, *arguments):
    times = []
    for _ in range(50):
        start = time.thread_time()
        decode(*arguments)
        times.append(time.thread_time() - start)
    return 1000 * statistics.median(times)


def messages():
    np.ones(3_000_000)  # once malloc has freed a large block, as in loading any map, it keeps its pages
    for size, missing in [(32, 0.0), (48, 0.2)]:
        points = np.zeros(126_000, OUSTER | {"itemsize": size})
        hit = RNG.random(len(points)) >= missing
        for axis in "xyz":
            points[axis] = RNG.normal(0, 20, len(points)) * hit
        points["t"] = np.linspace(0, 1e8, len(points))
        label = f"126,000 points of {size} bytes with times, {missing:.0%} without a return"
        yield label, milliseconds(decode_cloud, bag_helpers.cloud(1, points).message, np.eye(4))
    pixels = cv2.resize(RNG.integers(0, 256, (120, 160, 3), np.uint8), (640, 480))
    for label, decode, record in [
        ("bgr8", decode_picture, bag_helpers.image(1, pixels, "bgr8")),
        ("JPEG", decode_picture, bag_helpers.compressed(1, cv2.imencode(".jpg", pixels)[1])),
        ("depth in 16UC1", decode_depth, bag_helpers.image(1, pixels[..., 0].astype("u2"), "16UC1")),
    ]:
        yield f"640 x 480, {label}", milliseconds(decode, record.message)


def cloud_files(folder, count):
    rows = np.cumsum(RNG.standard_normal((count, 4), np.float32), axis=0) / 20
    for data, part in [("binary", rows), ("ascii", rows[: count // 20])]:
        with (path := folder / f"{data}.pcd").open("wb") as file:
            fields = "FIELDS x y z intensity\nSIZE 4 4 4 4\nTYPE F F F F"
            file.write(f"VERSION 0.7\n{fields}\nPOINTS {len(part)}\nDATA {data}\n".encode())
            part.tofile(file) if data == "binary" else np.savetxt(file, part, "%.3f")
        yield path
    las = laspy.LasData(laspy.LasHeader(point_format=0))
    las.xyz = rows[:, :3]
    for name in ("cloud.las", "cloud.laz"):
        las.write(folder / name)
        yield folder / name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=20_000_000)
    count = parser.parse_args().points
    cv2.setNumThreads(1)
    for label, taken in messages():
        print(f"{label}: {taken:.2f} ms")
    with TemporaryDirectory() as folder:
        for path in cloud_files(Path(folder), count):
            start = time.process_time()
            read_cloud(path)
            seconds = time.process_time() - start
            tracemalloc.start()
            arrays = read_cloud(path).arrays
            peak, kept = tracemalloc.get_traced_memory()[1], sum(array.nbytes for array in arrays.values())
            tracemalloc.stop()
            sizes = f"{peak / 1e6:.0f} MB at most, for a result of {kept / 1e6:.0f} MB"
            print(f"{path.name}, {len(arrays['points']):,} points: {seconds:.2f} s, {sizes}")


if __name__ == "__main__":
    main()
