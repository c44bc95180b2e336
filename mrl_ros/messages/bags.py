"""Reads ROS 2 and ROS 1 bags without ROS."""

import os
import re
import shutil
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PosixPath
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import quote

from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mrl_ros.errors import InputError
from mrl_ros.files import expanded
from mrl_ros.messages.basics import CLOUD_TYPE, GNSS_TYPE, IMU_TYPE, INFO_TYPE, ODOMETRY_TYPE, TF_TYPE, Message
from mrl_ros.messages.livox import LIVOX_TYPES, livox_cloud
from mrl_ros.messages.sensors import SENSOR_TYPES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

KNOWN_TYPES = (*SENSOR_TYPES, TF_TYPE, ODOMETRY_TYPE, INFO_TYPE, IMU_TYPE, GNSS_TYPE)
READ_AS = {"tf/msg/tfMessage": TF_TYPE} | dict.fromkeys(LIVOX_TYPES, CLOUD_TYPE)
REPAIRS = {".bag": "`rosbag reindex`", ".mcap": "`mcap recover`", ".db3": "`sqlite3 .recover`"}


class Record(NamedTuple):
    topic: str
    type_name: str
    time_ns: int  # when it was recorded
    message: Message


class _UriSafePath(PosixPath):
    """rosbags formats a path into an SQLite URI, where the # of "run #2" would end it."""

    def __format__(self, spec: str) -> str:
        return re.sub("[#?%]", lambda match: quote(match[0]), str(self))


class Bag:
    """A ROS 2 folder, a single .mcap or .db3 file (also .zstd), or a ROS 1 .bag. Use it in a `with` block."""

    def __init__(self, path: str | Path) -> None:
        path = expanded(path)
        self.path = path.parent if path.name == "metadata.yaml" else path
        self._firsts: dict[str, Record | None] = {}

    def __enter__(self) -> "Bag":
        self._check_path()
        with ExitStack() as stack, self._explaining_damage():
            self._reader: rosbag1.Reader | rosbag2.Reader
            if self.path.suffix == ".bag" and self.path.is_file():
                self._reader = stack.enter_context(rosbag1.Reader(self.path))
                store = get_typestore(Stores.EMPTY)
                for connection in self._reader.connections:
                    if _type_name(connection) in KNOWN_TYPES:
                        # ROS 1 wrote the fields of CameraInfo in capitals.
                        text = re.sub(r"(?m)(?<=\] )\s*[DKRP]\b", lambda name: name[0].lower(), connection.msgdef.data)
                        store.register(get_types_from_msg(text, connection.msgtype))
                self._deserialize = store.deserialize_ros1
            else:
                self._reader = stack.enter_context(rosbag2.Reader(_UriSafePath(self._unpacked(stack))))
                # The types we read are the same in every release, so the bag's own definitions need no parsing.
                self._deserialize = get_typestore(Stores.ROS2_JAZZY).deserialize_cdr
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def __iter__(self) -> Iterator[Record]:
        """The messages of every type that is of use."""
        return self.messages(self.topics(*KNOWN_TYPES))

    @property
    def files(self) -> list[Path]:
        """The recording, without other files that lie in its folder."""
        if not self.path.is_dir():
            return [self.path]
        return [file for file in self.path.iterdir() if file.suffix in (*REPAIRS, ".zstd", ".yaml")]

    def topics(self, *type_names: str) -> list[str]:
        """The topics that hold messages of these types, or of any type if none is given."""
        used = [c for c in self._reader.connections if c.msgcount and (not type_names or _type_name(c) in type_names)]
        return sorted({connection.topic for connection in used})

    def count(self, topics: Collection[str]) -> int:
        return sum(connection.msgcount for connection in self._connections(topics))

    def messages(self, topics: Collection[str]) -> Iterator[Record]:
        """In the order of recording."""
        if connections := self._connections(topics):  # to the reader, none means all
            with self._explaining_damage():
                for connection, time_ns, raw in self._reader.messages(connections):
                    if connection.msgtype in LIVOX_TYPES:
                        message = livox_cloud(raw, ros1=isinstance(self._reader, rosbag1.Reader))
                    else:
                        message = self._deserialize(raw, connection.msgtype)
                    yield Record(connection.topic, _type_name(connection), time_ns, message)

    def first(self, topic: str) -> Record | None:
        if topic not in self._firsts:
            self._firsts[topic] = next(self.messages([topic]), None)
        return self._firsts[topic]

    def _connections(self, topics: Collection[str]) -> list[Connection]:
        return [c for c in self._reader.connections if c.topic in topics and _type_name(c) in KNOWN_TYPES]

    def _check_path(self) -> None:
        forms = "Give a ROS 2 bag's folder, a .mcap or .db3 file, or a ROS 1 .bag file."
        if not os.access(self.path, os.F_OK):
            raise InputError(f"There is no bag {self.path}. {forms}")
        if not os.access(self.path, os.R_OK):
            raise InputError(f"Cannot read {self.path}. Check its permissions.")
        if not self.path.is_dir():
            if self.path.suffix not in (*REPAIRS, ".zstd"):
                raise InputError(f"{self.path} is not a bag. {forms}")
        elif not os.access(self.path / "metadata.yaml", os.F_OK):
            raise InputError(
                f"The folder {self.path} has no metadata.yaml. Give the bag file inside it, or run `ros2 bag reindex`."
            )

    def _unpacked(self, stack: ExitStack) -> Path:
        if self.path.suffix != ".zstd":
            return self.path
        unpacked = Path(stack.enter_context(TemporaryDirectory()), self.path.stem)
        with zstd.open(self.path) as source, unpacked.open("wb") as target:
            shutil.copyfileobj(source, target)
        return unpacked

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # damage surfaces as an error of any storage or compression library
            repair = next((REPAIRS[file.suffix] for file in self.files if file.suffix in REPAIRS), None)
            detail = " ".join(str(error).split()).rstrip(".") or type(error).__name__
            fix = f"Copy it again, or repair it with {repair}." if repair else "Copy or record it again."
            raise InputError(f"The bag {self.path} is cut off or damaged ({detail}). {fix}") from error


def _type_name(connection: Connection) -> str:
    return READ_AS.get(connection.msgtype, connection.msgtype)
