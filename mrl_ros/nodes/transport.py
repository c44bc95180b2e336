"""Room for clouds and images in Fast DDS's shared memory."""

import os
import shutil
from pathlib import Path

from mrl_ros.share import shared_file

PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"
OWN_CHOICES = (PROFILE, "FASTDDS_DEFAULT_PROFILES_FILE", "FASTDDS_BUILTIN_TRANSPORTS")
SHARED_MEMORY = Path("/dev/shm")
PLENTY = 256_000_000  # bytes; a container has 64 MB for all its processes, unless it was given more


def allow_large_messages() -> None:
    """For a process that publishes them, before it starts ROS. A user's own configuration stays in force."""
    is_configured = any(map(os.environ.get, OWN_CHOICES)) or Path("DEFAULT_FASTRTPS_PROFILES.xml").exists()
    if not is_configured and SHARED_MEMORY.is_dir() and shutil.disk_usage(SHARED_MEMORY).free > PLENTY:
        os.environ[PROFILE] = str(shared_file("config/large_messages.xml"))
