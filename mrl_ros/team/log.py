"""All records that a robot has made or heard."""

from contextlib import suppress

from mrl_ros.team.records import Fix, Key, Patch, Record, Start

MAX_TRACKS, MAX_PATCHES, MAX_ENTRIES = 120, 20_000, 150_000
MAX_RECORDS = 60_000  # of one track


class LogError(ValueError):
    """A record is out of place, or past a limit."""


class Log:
    def __init__(self) -> None:
        self.tracks: dict[int, list[Record]] = {}
        self.starts: dict[int, Start] = {}
        self.patches: dict[Key, Patch] = {}
        self.entries: list[tuple[Key, Record]] = []  # in order of arrival, each with its track's count of patches
        self._counts: dict[int, int] = {}

    def add(self, track: int, record: Record) -> Key:
        """Returns a patch's key."""
        key = Key(track, self._counts.get(track, 0))
        if fault := self._fault(key, record):
            raise LogError(fault)
        if isinstance(record, Start):
            self.starts[track] = record
        elif isinstance(record, Patch):
            self.patches[key], self._counts[track] = record, key.number + 1
        self.tracks.setdefault(track, []).append(record)
        self.entries.append((key, record))
        return key

    def offer(self, track: int, record: Record) -> None:
        """For a record that can be done without if there is no room."""
        with suppress(LogError):
            self.add(track, record)

    def length(self, track: int) -> int:
        return len(self.tracks.get(track, ()))

    def _fault(self, key: Key, record: Record) -> str | None:
        if isinstance(record, Start) == (key.track in self.tracks):
            return "a track must start once"
        if isinstance(record, Start) and len(self.tracks) >= MAX_TRACKS:
            return f"a team holds at most {MAX_TRACKS} drives"
        if isinstance(record, Patch) and len(self.patches) >= MAX_PATCHES:
            return f"a team holds at most {MAX_PATCHES} patches"
        if len(self.entries) >= MAX_ENTRIES or self.length(key.track) >= MAX_RECORDS:
            return f"a team holds at most {MAX_ENTRIES} records, and a drive {MAX_RECORDS}"
        if isinstance(record, Patch) and record.step and not key.number:
            return "the first patch follows none"
        if isinstance(record, Fix) and record.number >= key.number:
            return "a fix must follow its patch"
        return None
