"""PointCloud2 messages, decoded from their own fields."""

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.frames import SECOND, LidarFrame
from mrl_ros.geometry import Array, Transform
from mrl_ros.messages.basics import Message, frame_name, stamp_ns

FIELD_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 8: "f8", 9: "i8", 10: "u8"}
INTENSITY_FIELDS = ("intensity", "signal", "reflectivity", "i")
TIME_FIELDS = ("t", "time", "timestamp", "time_stamp", "offset_time", "time_offset", "point_time_offset", "stamps")
TIME_UNITS = (1.0, 1e-3, 1e-6, 1e-9)
LONGEST_SWEEP = 0.55  # seconds
SAMPLE = np.arange(500) * 2_654_435_761  # a prime stride, which no layout of rows and columns can fall in step with


def decode_cloud(cloud: Message, T_base_sensor: Transform) -> LidarFrame:
    if not cloud.width * cloud.height:
        raise InputError("it has no points")
    axes = [_column(cloud, name) for name in "xyz"]
    if any(axis is None for axis in axes):
        raise InputError(f"it has no x, y and z (its fields: {', '.join(each.name for each in cloud.fields)})")
    with np.errstate(over="ignore", invalid="ignore"):
        x, y, z = (np.ascontiguousarray(axis, np.float32).ravel() for axis in axes)
        squared = x * x + y * y + z * z
    hit = (squared > 0) & (squared < np.inf)  # drivers say "no return" with zeros, NaN or infinity
    kept = slice(None) if hit.all() else np.flatnonzero(hit)

    stamp = stamp_ns(cloud.header.stamp)
    times, intensity = _column(cloud, *TIME_FIELDS), _column(cloud, *INTENSITY_FIELDS)
    return LidarFrame(
        stamp,
        frame_name(cloud.header.frame_id),
        T_base_sensor,
        points=np.column_stack((x[kept], y[kept], z[kept])),
        times=None if times is None else seconds_after(stamp, times.ravel()[kept]),
        intensity=None if intensity is None else intensity.astype(np.float32).ravel()[kept],
    )


def is_flat(cloud: Message) -> bool:
    """As the cloud that a 2D laser's driver publishes beside its scan."""
    try:
        points = decode_cloud(cloud, np.eye(4)).points
    except InputError:
        return False
    return len(points) > 0 and bool(np.abs(points[:, 2]).max() < 1e-3)


def seconds_after(stamp: int, times: Array) -> Array | None:
    """Drivers count in any unit, from the stamp or from an epoch. Only one unit gives a sweep a likely length."""
    if len(times) == 0:
        return None
    times = _without_strays(times)
    first, last = float(times.min()), float(times.max())
    unit = next((unit for unit in TIME_UNITS if 0 < (last - first) * unit <= LONGEST_SWEEP), None)
    if unit is None or (times.dtype.kind == "f" and np.spacing(np.abs(times[0])) * unit > 1e-3):
        return None
    middle = (first + last) / 2
    # On a clock that is not the stamp's, the sweep's middle is least wrong whichever end the stamp marks.
    zero = next((at for at in (0.0, stamp / SECOND / unit) if abs(middle - at) * unit <= LONGEST_SWEEP), middle)
    return np.asarray(np.subtract(times, zero, dtype=np.float64) * unit, np.float32)


def _without_strays(times: Array) -> Array:
    """A lost packet leaves a few times at zero or seconds away. They get the sweep's middle."""
    sample = np.sort(times[SAMPLE % len(times)])
    early, middle, late = sample[[len(sample) // 20, len(sample) // 2, -len(sample) // 20]]
    span = float(late) - float(early)
    is_near = (times >= float(early) - span) & (times <= float(late) + span)
    return times if is_near.all() else np.where(is_near, times, middle)


def _column(cloud: Message, *names: str) -> Array | None:
    """The first of these fields that the cloud has, as a view of rows and columns."""
    by_name = {each.name.lower(): each for each in cloud.fields}
    if (field := next((by_name[name] for name in names if name in by_name), None)) is None:
        return None
    if field.datatype not in FIELD_TYPES:
        raise InputError(f"its field {field.name} has the unknown type {field.datatype}")
    dtype = np.dtype((">" if cloud.is_bigendian else "<") + FIELD_TYPES[field.datatype])
    height, width, step, size = int(cloud.height), int(cloud.width), int(cloud.point_step), len(cloud.data)
    if field.offset + dtype.itemsize > step:
        raise InputError(f"its field {field.name} lies outside the point_step of {step} bytes")
    if size < height * width * step:
        raise InputError(f"it holds {size} bytes, too few for {width} x {height} points of {step} bytes")
    is_padded = width * step < cloud.row_step <= size // height  # many drivers leave row_step unset, or wrong
    return np.ndarray(
        (height, width), dtype, cloud.data, field.offset, (cloud.row_step if is_padded else width * step, step)
    )
