"""Finds the files that are installed beside the code: maps/, config/, launch/ and rviz/."""

from pathlib import Path


def shared_file(name: str) -> Path:
    """`name` as it is written from the top of the repository, in a checkout or under an installation's prefix."""
    package = Path(__file__).resolve().parent
    for folder in (package.parent, *(prefix / "share/mrl_ros" for prefix in package.parents)):
        if (folder / name).exists():
            return folder / name
    raise FileNotFoundError(f"{name} was not installed with mrl_ros")
