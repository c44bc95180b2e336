"""Runs the suite in a child process where no robot can hear it, nor be heard."""

import ctypes
import os
import random
import re
import signal
import subprocess
import sys
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from mrl_ros.errors import InputError
from mrl_ros.nodes.clients.client import Client
from mrl_ros.nodes.transport import allow_large_messages

DOMAINS = range(1, 102)  # those whose ports are free of Linux's ephemeral range
WAYS_OUT = (
    "CYCLONEDDS_URI",
    "FASTDDS_DEFAULT_PROFILES_FILE",
    "FASTRTPS_DEFAULT_PROFILES_FILE",
    "ROS_DISCOVERY_SERVER",
    "ROS_STATIC_PEERS",
)
GLOBAL_TOPICS = ("tf", "tf_static", "clock", "diagnostics")
PR_SET_PDEATHSIG = 1


@dataclass(frozen=True)
class Sandbox:
    client: Client  # in the suite's namespace
    process: subprocess.Popen[bytes]
    log: Path

    def check_running(self) -> None:
        """Nodes that log an error go on, but the answer that is waited for will not come."""
        has_ended, log = self.process.poll() is not None, self.log.read_text(errors="replace").strip()
        last_words = log.rpartition("\n")[2].removeprefix("Error: ")
        if has_ended:
            raise InputError(f"The nodes ended with code {self.process.returncode}. {last_words}")
        if error := re.search(r"^\[ERROR\] .*?\]: (?:Traceback.*\n(?: .*\n)*)?(.*)", log, re.MULTILINE):
            raise InputError(error[1])


@contextmanager
def sandboxed_suite(parameters: Mapping[str, object]) -> Iterator[Sandbox]:
    """Discovery stays on this machine, in a ROS domain other than the user's and a namespace made for the run."""
    arguments = ["--ros-args", "-r", f"__ns:=/replay_{uuid.uuid4().hex}"]
    for topic in GLOBAL_TOPICS:
        arguments += ["-r", f"/{topic}:={topic}"]
    with TemporaryDirectory() as folder, _isolated_environment(), ExitStack() as stack:
        params_file, log = Path(folder, "parameters.yaml"), Path(folder, "log")
        params_file.write_text(yaml.safe_dump({"/**": {"ros__parameters": dict(parameters)}}))
        command = [sys.executable, "-m", "mrl_ros.nodes", "suite", *arguments, "--params-file", str(params_file)]
        output = stack.enter_context(log.open("wb"))
        process = stack.enter_context(
            subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True, preexec_fn=_end_with_parent)
        )
        stack.callback(process.terminate)
        allow_large_messages()
        yield Sandbox(stack.enter_context(Client("replay", ros_arguments=arguments)), process, log)


@contextmanager
def _isolated_environment() -> Iterator[None]:
    """ROS takes these settings from nowhere else."""
    before = dict(os.environ)
    others = [str(domain) for domain in DOMAINS if str(domain) != before.get("ROS_DOMAIN_ID")]
    for name in WAYS_OUT:
        os.environ.pop(name, None)
    os.environ.update(ROS_DOMAIN_ID=random.choice(others), ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST")
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
