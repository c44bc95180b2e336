"""The `loop_exchange` node. It has a process of its own, so that its work never holds up tracking."""

import socket
import threading
import time
from collections.abc import Mapping
from functools import partial

import numpy as np
from mrl_ros_msgs import msg, srv
from rclpy.node import Node

from mrl_ros.errors import InputError
from mrl_ros.files import cache_folder, expanded
from mrl_ros.messages.intake import Reading
from mrl_ros.nodes.inputs import Inputs
from mrl_ros.nodes.pacing import Every
from mrl_ros.nodes.parameters import Parameters
from mrl_ros.nodes.qos import RELIABLE
from mrl_ros.nodes.sensor_topics import Served
from mrl_ros.nodes.team.outputs import Outputs, paths
from mrl_ros.nodes.team.radio import Radio
from mrl_ros.nodes.team.settings import TeamSettings
from mrl_ros.nodes.team.teamwork import Inbox, Teamwork
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.nodes.worker import Worker
from mrl_ros.team.journal import Journal
from mrl_ros.team.member import Member
from mrl_ros.team.sensing import SCOUTS

TICK = 0.1  # seconds
CHOOSING = 3.0  # seconds in which every sensor has shown itself
AT_START_ONLY = ("robot_name", "sensor", "team_topic", "journal_filepath")
FRAMES_OF = {"camera": ("camera", "depth")}
MAX_WARNINGS = 100


class LoopExchange:
    def __init__(self, wiring: Wiring, parameters: Parameters[TeamSettings]) -> None:
        self._wiring, self._settings = wiring, parameters.settings
        self._wanted = list(SCOUTS) if self._settings.sensor == "auto" else [self._settings.sensor]
        self._seen: dict[str, float] = {}  # when each sensor's first frame came
        self._chosen = False
        self._team: tuple[Teamwork, Radio] | None = None
        self._busy = threading.Lock()  # held by whoever touches the member
        self._warned: set[str] = set()
        self._discovering = Every(2.0)

        wiring.resolve(f"{self._settings.team_topic.rstrip('/')}/all")
        self._inbox, self._outputs, self._worker = Inbox(), Outputs(wiring), Worker(wiring)
        self._inputs = Inputs(wiring, self._settings, self._on_frame, ())
        self._listen_to(*self._wanted)
        wiring.subscribe(msg.Status, "mrl/status", self._inbox.on_status, RELIABLE)
        wiring.serve(srv.TeamPaths, "mrl/team/paths", self._on_paths)
        wiring.every(TICK, self._tick)
        parameters.watch(self._on_settings, wiring)

    def _listen_to(self, *sensors: str) -> None:
        self._inputs.serve(Served(tuple(kind for sensor in sensors for kind in FRAMES_OF.get(sensor, (sensor,)))))

    def _on_frame(self, reading: Reading) -> None:
        self._inbox.readings.append(reading)
        self._seen.setdefault(reading.frame.sensor, time.monotonic())

    def _tick(self) -> None:
        self._inputs.catch_up()
        if self._discovering.due():
            self._inputs.discover()
        if self._team:
            self._worker.submit("turn", partial(self._turn, *self._team))
        elif not self._chosen and (sensor := next((each for each in self._wanted if each in self._seen), None)):
            self._chosen = sensor == self._wanted[0] or time.monotonic() > self._seen[sensor] + CHOOSING
            if self._chosen:
                self._listen_to(sensor)
                self._worker.submit("join", partial(self._join, sensor))

    def _join(self, sensor: str) -> None:
        """On the worker, as a sensor's code is slow to import."""
        settings, wiring = self._settings, self._wiring
        name = settings.robot_name or wiring.node.get_namespace().strip("/") or socket.gethostname()
        member = Member(name, sensor, np.random.default_rng(), settings.bandwidth, self._open_journal())

        def go_on_air() -> None:
            radio = Radio(wiring, settings.team_topic, member.track, self._inbox.packets.append)
            self._team = Teamwork(member, self._inbox, self._outputs, self._warn), radio
            wiring.log.info(f"{member.name} looks for teammates on {settings.team_topic}, with its {sensor}.")

        self._worker.hand_back(go_on_air)

    def _open_journal(self) -> Journal | None:
        node, given = self._wiring.node, self._settings.journal_filepath
        usual = f"teams/{socket.gethostname()}/{node.context.get_domain_id()}{node.get_namespace()}/journal.sqlite"
        try:
            return Journal(expanded(given) if given else cache_folder() / usual)
        except InputError as error:
            self._warn(f"{error} Without it, a restart begins a new drive.")
            return None

    def _turn(self, teamwork: Teamwork, radio: Radio) -> None:
        with self._busy:
            teamwork.turn(radio, self._settings)

    def _on_paths(self, _: srv.TeamPaths.Request, empty: srv.TeamPaths.Response) -> srv.TeamPaths.Response:
        with self._busy:
            return paths(self._team[0].member, self._settings.team_frame_id) if self._team else empty

    def _on_settings(self, settings: TeamSettings) -> None:
        if changed := [name for name in AT_START_ONLY if getattr(settings, name) != getattr(self._settings, name)]:
            raise InputError(f"The parameter {changed[0]} is read at the start only. Restart the node with it.")
        self._inputs.configure(settings)
        self._settings = settings

    def _warn(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < MAX_WARNINGS:
            self._warned.add(text)
            self._wiring.log.warning(text)


class LoopExchangeNode(Node):
    def __init__(self) -> None:
        super().__init__("loop_exchange")

    def start(self, wiring: Wiring, given: Mapping[str, object]) -> None:
        LoopExchange(wiring, Parameters(self, TeamSettings, given))
