"""What crosses the network: packets that fit one Ethernet frame, as losing one fragment would lose them all."""

import struct
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from mrl_ros.geometry import Transform
from mrl_ros.packing import deflate, inflate
from mrl_ros.team.log import MAX_TRACKS
from mrl_ros.team.records import MAX_STEP, Key, Record, pose_bytes, pose_from, record_bytes, record_from, require

VERSION = 1
MAX_PACKET, MAX_CONTENT, CHUNK = 1280, 1250, 1200  # bytes
MAX_WANTED = 48  # parts that one request may name
RECORDS = 0xFFFF  # in place of a patch's number, to ask for a track's records

_HEAD, _ITEM, _COUNT, _PART = map(struct.Struct, ("<BI", "<cH", "<IH", "<IHH"))


@dataclass(frozen=True, eq=False)
class Beat:
    lengths: Mapping[int, int]  # of the tracks that the sender holds


@dataclass(frozen=True, eq=False)
class Whereabouts:
    key: Key
    T_patch_base: Transform


@dataclass(frozen=True, eq=False)
class Entry:
    track: int
    index: int
    record: Record


@dataclass(frozen=True)
class Want:
    key: Key
    parts: tuple[int, ...]  # chunks of a patch's geometry, or records


@dataclass(frozen=True)
class Chunk:
    key: Key
    index: int
    data: bytes


Item: TypeAlias = Beat | Whereabouts | Entry | Want | Chunk


def item_bytes(item: Item) -> bytes:
    if isinstance(item, Beat):
        kind, body = b"B", b"".join(_COUNT.pack(*pair) for pair in item.lengths.items())
    elif isinstance(item, Whereabouts):
        kind, body = b"H", _COUNT.pack(*item.key) + pose_bytes(item.T_patch_base)
    elif isinstance(item, Entry):
        kind, body = b"E", _COUNT.pack(item.track, item.index) + record_bytes(item.record)
    elif isinstance(item, Want):
        kind, body = b"W", _COUNT.pack(*item.key) + struct.pack(f"<{len(item.parts)}H", *item.parts)
    else:
        kind, body = b"C", _PART.pack(*item.key, item.index) + item.data
    return _ITEM.pack(kind, len(body)) + body


def packet_bytes(sender: int, items: Iterable[bytes]) -> bytes:
    return _HEAD.pack(VERSION, sender) + deflate(b"".join(items))


def packet_from(data: bytes) -> tuple[int, list[Item]]:
    """The sender's track and the items, all checked. Raises ValueError."""
    require(len(data) <= MAX_PACKET, "it is too long")
    try:
        version, sender = _HEAD.unpack_from(data)
        require(version == VERSION, "it is from a release with another protocol")
        content, start, items = inflate(data[_HEAD.size :], MAX_CONTENT), 0, []
        while start < len(content):
            kind, size = _ITEM.unpack_from(content, start)
            start += _ITEM.size + size
            require(start <= len(content), "it is cut short")
            items.append(_item_from(kind, content[start - size : start]))
    except struct.error as error:
        raise ValueError("it is cut short") from error
    return sender, items


def _item_from(kind: bytes, body: bytes) -> Item:
    if kind == b"B":
        require(len(body) <= MAX_TRACKS * _COUNT.size, "it names too many tracks")
        return Beat(dict(_COUNT.iter_unpack(body)))
    key, rest = Key(*_COUNT.unpack_from(body)), body[_COUNT.size :]
    if kind == b"H":
        return Whereabouts(key, pose_from(rest, MAX_STEP))
    if kind == b"E":
        return Entry(*key, record_from(rest))
    if kind == b"W":
        require(len(rest) <= 2 * MAX_WANTED, "it asks for too much")
        return Want(key, struct.unpack(f"<{len(rest) // 2}H", rest))
    require(kind == b"C", "it holds an unknown kind of item")
    return Chunk(key, _PART.unpack_from(body)[2], body[_PART.size :])
