"""Fast DDS profiles, set before ROS starts. A user's own configuration stays in force."""

import os
import shutil
from pathlib import Path

from mrl_ros.share import shared_file

PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
OWN_CHOICES = (PROFILE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
SHARED_MEMORY = Path("/dev/shm")
PLENTY = 256_000_000  # bytes; a container has 64 MB for all its processes, unless it was given more


def allow_large_messages() -> None:
    """Room in shared memory, for a process that publishes clouds or images."""
    if SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free > PLENTY:
        use_profile("large_messages")


def use_profile(name: str) -> None:
    if not (any(map(os.environ.get, OWN_CHOICES)) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()):
        os.environ[PROFILE] = str(shared_file(f"config/{name}.xml"))
