"""A robot's own track on disk, so that after a restart it goes on with what it had told its teammates."""

import sqlite3
import struct
import time
import zlib
from contextlib import suppress
from pathlib import Path

from mrl_ros.errors import InputError
from mrl_ros.team.log import Log
from mrl_ros.team.packets import VERSION
from mrl_ros.team.records import Key, Patch, record_bytes, record_from, require
from mrl_ros.team.shapes import Shapes

SHELF_LIFE = 3600.0  # seconds without a robot; after them, its team has most likely been switched off too


class Journal:
    def __init__(self, path: Path) -> None:
        self._path, self._saved, self._count = path, 0, 0
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            fresh = path.exists() and abs(time.time() - path.stat().st_mtime) < SHELF_LIFE
            self._database = sqlite3.connect(path, timeout=0)
            self._database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;"  # two robots must never share a track
                "CREATE TABLE IF NOT EXISTS track (version, track, record, geometry);"
                f"DELETE FROM track WHERE version != {VERSION if fresh else -1}; COMMIT"
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"The journal {path} cannot be used: {error}. Delete it, or give each robot its own."
            ) from error

    def restore(self, sensor: str, log: Log, shapes: Shapes) -> int | None:
        """Puts the saved track into the empty log, and returns it. None if there is none for this sensor."""
        try:
            rows = self._database.execute("SELECT track, record, geometry FROM track ORDER BY rowid").fetchall()
            entries, trial = [(track, record_from(record), geometry) for track, record, geometry in rows], Log()
            for track, record, geometry in entries:
                trial.add(track, record)
                require(not isinstance(record, Patch) or zlib.crc32(geometry) == record.checksum, "damaged")
            require([start.sensor for start in trial.starts.values()] == [sensor], "another robot's")
        except (ValueError, TypeError, struct.error, sqlite3.Error):
            with suppress(sqlite3.Error):  # `save` then says what is wrong, and removes the file
                self._database.execute("DELETE FROM track")
            return None
        for track, record, geometry in entries:
            key = log.add(track, record)
            if geometry:
                shapes.own[key] = geometry
        self._saved, self._count = len(entries), len(shapes.own)
        return int(entries[0][0])

    def save(self, track: int, log: Log, shapes: Shapes) -> None:
        """Call it before anything is sent: a record that teammates hold must never be made anew."""
        rows, count = [], self._count
        for record in log.tracks.get(track, [])[self._saved :]:
            geometry = shapes.own[Key(track, count)] if isinstance(record, Patch) else None
            rows.append((VERSION, track, record_bytes(record), geometry))
            count += geometry is not None
        try:
            with self._database:
                self._database.executemany("INSERT INTO track VALUES (?, ?, ?, ?)", rows)
            self._path.touch()
        except (OSError, sqlite3.Error) as error:
            self._path.unlink(missing_ok=True)
            raise InputError(f"The journal {self._path} cannot be written: {error}. Free some space.") from error
        self._saved, self._count = self._saved + len(rows), count

    def close(self) -> None:
        self._database.close()
