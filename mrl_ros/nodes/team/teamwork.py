"""The slow side of `loop_exchange`. It runs on a worker, so that no frame is lost while a graph is solved."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
from mrl_ros_msgs import msg

from mrl_ros.errors import InputError
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.messages.basics import stamp_ns, transform_from
from mrl_ros.messages.intake import Reading
from mrl_ros.nodes.pacing import Every
from mrl_ros.nodes.team.outputs import Outputs
from mrl_ros.nodes.team.radio import Radio
from mrl_ros.nodes.team.settings import TeamSettings
from mrl_ros.team.log import LogError
from mrl_ros.team.member import Member

WORK = 0.05  # seconds of each turn that go to the search for loops
MAX_FRAMES, MAX_PACKETS = 200, 2000  # that may wait
PATIENCE = 3.0  # seconds that the localizer gets to find itself, and then to try a teammate's fix
MAX_DOUBT = 0.7  # metres; a fix that is less certain could point the localizer at a look-alike


class Inbox:
    """The executor fills it, and the worker empties it."""

    def __init__(self) -> None:
        self.readings: deque[Reading] = deque(maxlen=MAX_FRAMES)
        self.packets: deque[bytes] = deque(maxlen=MAX_PACKETS)
        self.localized: deque[msg.Status] = deque(maxlen=MAX_FRAMES)
        self.map_id: str | None = None  # the localizer's, if one is running
        self.content_at = time.monotonic()  # when it was last localized, or was given a pose

    def on_status(self, status: msg.Status) -> None:
        self.map_id = status.map_id or None
        if status.status == msg.Status.LOCALIZED:
            self.content_at = time.monotonic()
            if status.event == msg.Status.EVENT_FRAME and not status.coasting:
                self.localized.append(status)


class Teamwork:
    def __init__(self, member: Member, inbox: Inbox, outputs: Outputs, warn: Callable[[str], None]) -> None:
        self.member, self._inbox, self._outputs, self._warn = member, inbox, outputs, warn
        self._stamp_ns = 0
        self._telling, self._handing = Every(1.0), Every(1.0)

    def turn(self, radio: Radio, settings: TeamSettings) -> None:
        member, inbox = self.member, self._inbox
        newest = self._follow()
        for _ in range(len(inbox.packets)):
            member.exchange.receive(inbox.packets.popleft(), time.monotonic())
        if member.exchange.refusal:
            self._warn(member.exchange.refusal)
        began = time.monotonic()
        while member.work(now := time.monotonic()) and now < began + WORK:
            pass
        member.exchange.outbox.bandwidth = settings.bandwidth
        try:
            radio.send(member.send(time.monotonic()), member.exchange.teammates)
        except InputError as error:
            member.journal = None
            self._warn(str(error))
        if self._telling.due():
            self._outputs.status(member, settings.team_frame_id, self._stamp_ns)
        if newest:
            self._outputs.transforms(member, settings, self._stamp_ns, newest.T_odom_base, inbox.map_id)
            self._hand_over(settings)

    def _follow(self) -> Reading | None:
        drive, inbox, reading = self.member.drive, self._inbox, None
        for _ in range(len(inbox.readings)):
            reading = inbox.readings.popleft()
            self._stamp_ns = reading.frame.stamp_ns
            try:
                drive.follow(*reading)
            except (LogError, InputError) as error:
                self._warn(f"The drive cannot be followed: {error}.")
            while inbox.localized and stamp_ns(inbox.localized[0].header.stamp) <= self._stamp_ns:
                status = inbox.localized.popleft()
                pose = Gaussian(transform_from(status.pose.pose), np.reshape(status.pose.covariance, (6, 6)))
                drive.note_fix(stamp_ns(status.header.stamp), status.map_id, pose)
        return reading

    def _hand_over(self, settings: TeamSettings) -> None:
        inbox = self._inbox
        if self._handing.due() and (pose := self.member.handed_fix(inbox.map_id)):
            lost = inbox.map_id is not None and time.monotonic() > inbox.content_at + PATIENCE
            needed = lost and settings.hand_over_fix and pose.uncertainty < MAX_DOUBT
            self._outputs.fix(pose, self._stamp_ns, settings.global_frame_id, to_localizer=needed)
            if needed:
                inbox.content_at = time.monotonic()
