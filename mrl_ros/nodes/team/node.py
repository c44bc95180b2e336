"""The `loop_exchange` node. It has a process of its own, so that its work never holds up tracking."""

import socket
import time
from collections import deque
from collections.abc import Mapping

import numpy as np
from mrl_ros_msgs import msg, srv
from rclpy.node import Node

from mrl_ros.errors import InputError
from mrl_ros.files import cache_folder, expanded
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.messages.basics import stamp_ns, transform_from
from mrl_ros.messages.intake import Reading
from mrl_ros.nodes.inputs import Inputs
from mrl_ros.nodes.pacing import Every
from mrl_ros.nodes.parameters import Parameters
from mrl_ros.nodes.qos import RELIABLE
from mrl_ros.nodes.sensor_topics import Served
from mrl_ros.nodes.team.outputs import Outputs, paths
from mrl_ros.nodes.team.radio import Radio
from mrl_ros.nodes.team.settings import TeamSettings
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.team.journal import Journal
from mrl_ros.team.log import LogError
from mrl_ros.team.member import Member
from mrl_ros.team.sensing import SCOUTS

TICK, WORK = 0.1, 0.05  # seconds, and those of them that go to the search for loops
CHOOSING = 3.0  # seconds in which every sensor has shown itself
PATIENCE = 3.0  # seconds that the localizer gets to find itself, and then to try a teammate's fix
MAX_DOUBT = 0.7  # metres; a fix that is less certain could point the localizer at a look-alike
AT_START_ONLY = ("robot_name", "sensor", "team_topic", "journal_filepath")
FRAMES_OF = {"camera": ("camera", "depth")}


class Teamwork:
    def __init__(self, wiring: Wiring, parameters: Parameters[TeamSettings]) -> None:
        self._wiring, self._settings = wiring, parameters.settings
        self._member: Member | None = None
        self._radio: Radio | None = None
        self._early: deque[Reading] = deque(maxlen=100)  # before the sensor is chosen
        self._first_at = 0.0
        self._newest: Reading | None = None
        self._fresh = False  # whether a frame has come since the last tick
        self._localized: deque[msg.Status] = deque(maxlen=20)
        self._map_id: str | None = None  # the localizer's, if one is running
        self._content_at = time.monotonic()  # when it was last localized, or was given a pose
        self._warned: set[str] = set()
        self._telling, self._handing, self._discovering = Every(1.0), Every(1.0), Every(2.0)

        wiring.resolve(f"{self._settings.team_topic.rstrip('/')}/all")
        self._journal = self._open_journal()
        self._outputs = Outputs(wiring)
        self._inputs = Inputs(wiring, self._settings, self._on_frame, ())
        self._listen_to(*(SCOUTS if self._settings.sensor == "auto" else [self._settings.sensor]))
        wiring.subscribe(msg.Status, "mrl/status", self._on_status, RELIABLE)
        wiring.serve(srv.TeamPaths, "mrl/team/paths", self._on_paths)
        wiring.every(TICK, self._tick)
        parameters.watch(self._on_settings, wiring)

    def _open_journal(self) -> Journal | None:
        node, given = self._wiring.node, self._settings.journal_filepath
        usual = f"teams/{socket.gethostname()}/{node.context.get_domain_id()}{node.get_namespace()}/journal.sqlite"
        try:
            journal = Journal(expanded(given) if given else cache_folder() / usual)
        except InputError as error:
            self._warn(f"{error} Without it, a restart begins a new drive.")
            return None
        self._wiring.callback(journal.close)
        return journal

    def _listen_to(self, *sensors: str) -> None:
        self._inputs.serve(Served(tuple(kind for sensor in sensors for kind in FRAMES_OF.get(sensor, (sensor,)))))

    def _on_frame(self, reading: Reading) -> None:
        if self._member:
            return self._follow(self._member, reading)
        self._first_at = self._first_at if self._early else time.monotonic()
        self._early.append(reading)
        seen, asked = {each.frame.sensor for each in self._early}, self._settings.sensor
        wanted = list(SCOUTS) if asked == "auto" else [asked]
        sensor = next((each for each in wanted if each in seen), None)
        if sensor and (sensor == wanted[0] or time.monotonic() > self._first_at + CHOOSING):
            self._join(sensor)
        return None

    def _join(self, sensor: str) -> None:
        settings, wiring = self._settings, self._wiring
        name = settings.robot_name or wiring.node.get_namespace().strip("/") or socket.gethostname()
        member = self._member = Member(name, sensor, np.random.default_rng(), settings.bandwidth, self._journal)
        receive = member.exchange.receive
        self._radio = Radio(wiring, settings.team_topic, member.track, lambda data: receive(data, time.monotonic()))
        wiring.log.info(f"{member.name} looks for teammates on {settings.team_topic}, with its {sensor}.")
        wiring.node.executor.create_task(self._listen_to, sensor)
        while self._early:
            self._follow(member, self._early.popleft())

    def _follow(self, member: Member, reading: Reading) -> None:
        try:
            member.drive.follow(*reading)
        except (LogError, InputError) as error:
            self._warn(f"The drive cannot be followed: {error}.")
        self._newest, self._fresh = reading, True

    def _on_status(self, status: msg.Status) -> None:
        self._map_id = status.map_id or None
        if status.status == msg.Status.LOCALIZED:
            self._content_at = time.monotonic()
            if status.event == msg.Status.EVENT_FRAME and not status.coasting:
                self._localized.append(status)

    def _on_paths(self, _: srv.TeamPaths.Request, empty: srv.TeamPaths.Response) -> srv.TeamPaths.Response:
        return paths(self._member, self._settings.team_frame_id) if self._member else empty

    def _on_settings(self, settings: TeamSettings) -> None:
        if changed := [name for name in AT_START_ONLY if getattr(settings, name) != getattr(self._settings, name)]:
            raise InputError(f"The parameter {changed[0]} is read at the start only. Restart the node with it.")
        self._inputs.configure(settings)
        self._settings = settings
        if self._member:
            self._member.exchange.outbox.bandwidth = settings.bandwidth

    def _tick(self) -> None:
        self._inputs.catch_up()
        if self._discovering.due():
            self._inputs.discover()
        member, radio, began = self._member, self._radio, time.monotonic()
        if not (member and radio and self._newest):
            return
        self._note_fixes(member, self._newest.frame.stamp_ns)
        while member.work(now := time.monotonic()) and now < began + WORK:
            pass
        try:
            radio.send(member.send(time.monotonic()), member.exchange.teammates)
        except InputError as error:
            member.journal = None
            self._warn(str(error))
        if member.exchange.refusal:
            self._warn(member.exchange.refusal)
        self._publish(member, self._newest)

    def _note_fixes(self, member: Member, newest_ns: int) -> None:
        """The localizer may be done with a frame before this node has seen it."""
        while self._localized and stamp_ns(self._localized[0].header.stamp) <= newest_ns:
            status = self._localized.popleft()
            pose = Gaussian(transform_from(status.pose.pose), np.reshape(status.pose.covariance, (6, 6)))
            member.drive.note_fix(stamp_ns(status.header.stamp), status.map_id, pose)

    def _publish(self, member: Member, newest: Reading) -> None:
        settings, stamp, fresh, self._fresh = self._settings, newest.frame.stamp_ns, self._fresh, False
        if fresh:
            self._outputs.transforms(member, settings, stamp, newest.T_odom_base, self._map_id)
        if self._telling.due():
            self._outputs.status(member, settings.team_frame_id, stamp)
        if fresh and self._handing.due() and (pose := member.handed_fix(self._map_id)):
            lost = self._map_id is not None and time.monotonic() > self._content_at + PATIENCE
            needed = lost and settings.hand_over_fix and pose.uncertainty < MAX_DOUBT
            self._outputs.fix(pose, stamp, settings.global_frame_id, to_localizer=needed)
            self._content_at = time.monotonic() if needed else self._content_at

    def _warn(self, text: str) -> None:
        if text not in self._warned and len(self._warned) < 100:
            self._warned.add(text)
            self._wiring.log.warning(text)


class LoopExchangeNode(Node):
    def __init__(self) -> None:
        super().__init__("loop_exchange")

    def start(self, wiring: Wiring, given: Mapping[str, object]) -> None:
        Teamwork(wiring, Parameters(self, TeamSettings, given))
