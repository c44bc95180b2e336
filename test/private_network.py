"""A pytest plugin that moves the test run into a network of its own, so that no test can reach a real robot.

Tests marked `dds` are skipped where that cannot be done. Each parallel worker has a network of its own, which the
processes that its tests start share.
"""

import ctypes
import fcntl
import os
import socket
import struct
from pathlib import Path

import pytest

from mrl_ros.parallel import hold_libraries_to_one_thread

CLONE_NEWNS, CLONE_NEWUSER, CLONE_NEWNET = 0x20000, 0x10000000, 0x40000000
MS_REC, MS_PRIVATE = 0x4000, 0x40000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1
IS_PRIVATE = pytest.StashKey[bool]()


def enter():
    """True once this process has only loopback and a /dev/shm of its own. Call it before any thread starts."""
    # A child tries first: some systems grant the namespace but no rights in it, and there is no way back.
    child = os.fork()
    if child == 0:
        try:
            _unshare()
            os._exit(0)
        finally:
            os._exit(1)
    if os.waitpid(child, 0)[1] != 0:
        return False
    _unshare()
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    for variable in ("ROS_DISCOVERY_SERVER", "ROS_STATIC_PEERS"):
        os.environ.pop(variable, None)
    return True


def _unshare():
    user, group = os.geteuid(), os.getegid()
    _libc("unshare", CLONE_NEWNS | CLONE_NEWNET | (CLONE_NEWUSER if user else 0))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"0 {user} 1")  # as root there, workers can make their own
        Path("/proc/self/gid_map").write_text(f"0 {group} 1")
    _libc("mount", None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None)
    # Fast DDS also finds its peers through shared memory.
    _libc("mount", b"tmpfs", b"/dev/shm", b"tmpfs", ctypes.c_ulong(0), None)
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def _libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function} failed")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config):
    # Before conftest.py imports numpy, which starts threads.
    hold_libraries_to_one_thread()
    early_config.stash[IS_PRIVATE] = enter()
    early_config.addinivalue_line("markers", "dds: talks over DDS, so runs only in the private network")


def pytest_runtest_setup(item):
    if item.get_closest_marker("dds") and not item.config.stash[IS_PRIVATE]:
        pytest.skip("no private network for DDS: run as root, or allow unprivileged user namespaces")


@pytest.fixture
def ros(tmp_path):
    """A ROS context for one `dds` test."""
    from live_robot import Ros  # not before the network is private

    with Ros(tmp_path) as ros:
        yield ros
