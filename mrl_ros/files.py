"""Users' paths, and writing files so that they are whole or untouched."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mrl_ros.errors import InputError


def expanded(path: str | Path) -> Path:
    """With a leading `~/` as the home folder, which no shell has seen to in a YAML file or a parameter."""
    return Path(path).expanduser() if str(path).startswith("~/") else Path(path)


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yields an empty file beside `path`, with the same suffix, that takes its place when the block ends well.

    A place that cannot be written is refused on entry, before any work is done.
    """
    target = Path(os.path.realpath(path))  # through a link, not over it
    temporary = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise InputError(f"Cannot write {path}: it is not an ordinary, writable file. Choose another name.")
        temporary.touch()
        try:
            yield temporary
            with temporary.open("rb") as written:
                os.fsync(written.fileno())  # a robot may lose power at any moment
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror or error}. Choose a writable folder that exists and has room."
        ) from error
