"""What robots tell each other, and its bytes.

Each start of a robot begins a *track*: a log that only grows, and that any teammate may pass on. Nothing in it depends
on clocks that agree.
"""

import math
import re
import struct
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from mrl_ros.geometry import Transform, difference, moved
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.team.sensing import SCOUTS

MAX_NAME, MAX_DESCRIPTOR, MAX_GEOMETRY = 48, 900, 200_000  # bytes
MAX_STEP, MAX_PLACE = 1e3, 1e8  # metres between two patches, and from a map's origin
MIN_SIGMA, MAX_SIGMA = 1e-4, 1e3

_START, _PATCH, _VERDICT, _FIX = map(struct.Struct, ("<cI8s", "<cq?eII", "<cIHIHe", "<cIH"))
_POSE, _ROOT = struct.Struct("<3d3f"), struct.Struct("<21e")
_LOWER = np.tril_indices(6)


class Key(NamedTuple):
    track: int
    number: int  # of a patch in it


@dataclass(frozen=True)
class Start:
    """The first record of a track."""

    name: str
    sensor: str
    rank: int  # how many patches the team had then; the lowest keeps its frame when two groups meet


@dataclass(frozen=True, eq=False)
class Patch:
    stamp_ns: int  # by its own robot's clock
    step: Gaussian | None  # from the patch before; None where nothing ties the two together
    span: float  # metres; patches that are closer than this see the same things
    descriptor: bytes
    size: int  # of its geometry
    checksum: int


@dataclass(frozen=True, eq=False)
class Verdict:
    """With the second patch at this pose in the first, the two agree (evidence above 0) or contradict each other."""

    first: Key
    second: Key
    pose: Gaussian
    evidence: float


@dataclass(frozen=True, eq=False)
class Fix:
    """Where one of the track's patches is in a map."""

    map: int
    number: int
    pose: Gaussian


Record: TypeAlias = Start | Patch | Verdict | Fix


def record_bytes(record: Record) -> bytes:
    if isinstance(record, Start):
        return _START.pack(b"S", record.rank, record.sensor.encode()) + record.name.encode()
    if isinstance(record, Patch):
        head = _PATCH.pack(b"P", record.stamp_ns, bool(record.step), record.span, record.size, record.checksum)
        return head + (_gaussian_bytes(record.step) if record.step else b"") + record.descriptor
    if isinstance(record, Verdict):
        return _VERDICT.pack(b"V", *record.first, *record.second, record.evidence) + _gaussian_bytes(record.pose)
    return _FIX.pack(b"F", record.map, record.number) + _gaussian_bytes(record.pose)


def record_from(data: bytes) -> Record:
    """Raises ValueError or struct.error for anything that a sound robot would not say."""
    if data.startswith(b"S"):
        _, rank, sensor = _START.unpack_from(data)
        start = Start(data[_START.size :].decode("ascii"), sensor.rstrip(b"\0").decode("ascii"), rank)
        require(start.sensor in SCOUTS and start.name == plain_name(start.name), "the name or the sensor is unknown")
        return start
    if data.startswith(b"P"):
        _, stamp_ns, tied, span, size, checksum = _PATCH.unpack_from(data)
        step = _gaussian_from(data[_PATCH.size :], MAX_STEP) if tied else None
        descriptor = data[_PATCH.size + tied * (_POSE.size + _ROOT.size) :]
        require(0 < span < MAX_STEP and 0 <= stamp_ns < 2**31 * 10**9, "the span or the stamp is impossible")
        require(0 < size <= MAX_GEOMETRY and len(descriptor) <= MAX_DESCRIPTOR, "the patch is too large")
        return Patch(stamp_ns, step, span, descriptor, size, checksum)
    if data.startswith(b"V"):
        _, *keys, evidence = _VERDICT.unpack_from(data)
        require(math.isfinite(evidence) and keys[:2] != keys[2:], "the loop is impossible")
        return Verdict(Key(*keys[:2]), Key(*keys[2:]), _gaussian_from(data[_VERDICT.size :], MAX_STEP), evidence)
    kind, site, number = _FIX.unpack_from(data)
    require(kind == b"F", "the kind of record is unknown")
    return Fix(site, number, _gaussian_from(data[_FIX.size :], MAX_PLACE))


def plain_name(text: str) -> str:
    """Fit for a frame's name and a log line."""
    return re.sub("[^A-Za-z0-9]+", "_", text)[:MAX_NAME].strip("_") or "robot"


def require(condition: object, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def pose_bytes(T: Transform) -> bytes:
    change = difference(T, np.eye(4))
    return _POSE.pack(*np.round(change[:3] * 4096) / 4096 + 0.0, *change[3:])  # the zeros compress


def pose_from(data: bytes, limit: float) -> Transform:
    change = np.array(_POSE.unpack_from(data))
    require((np.abs(change) <= (limit,) * 3 + (4,) * 3).all(), "a pose is out of range")
    return moved(np.eye(4), change)


def _gaussian_bytes(pose: Gaussian) -> bytes:
    """The covariance as its triangular root, which no rounding can make indefinite."""
    root = np.linalg.cholesky(pose.covariance + (2 * MIN_SIGMA) ** 2 * np.eye(6))
    return pose_bytes(pose.T) + _ROOT.pack(*np.clip(root[_LOWER], -MAX_SIGMA, MAX_SIGMA))


def _gaussian_from(data: bytes, limit: float) -> Gaussian:
    root = np.zeros((6, 6))
    root[_LOWER] = _ROOT.unpack_from(data, _POSE.size)
    require((np.abs(root) <= MAX_SIGMA).all() and (root.diagonal() >= MIN_SIGMA).all(), "a covariance is out of range")
    return Gaussian(pose_from(data, limit), root @ root.T + MIN_SIGMA**2 * np.eye(6))
