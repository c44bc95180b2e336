"""Stands in for nav2_amcl: the tracker, with AMCL's topics and services added."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import yaml
from geometry_msgs.msg import PoseWithCovarianceStamped
from mrl_ros_msgs import msg
from nav2_msgs.msg import ParticleCloud
from nav2_msgs.srv import SetInitialPose
from rcl_interfaces.msg import ParameterDescriptor
from std_srvs.srv import Empty

from mrl_ros.frames import LaserFrame
from mrl_ros.geometry import Transform, separation
from mrl_ros.messages.basics import Message
from mrl_ros.messages.intake import Reading
from mrl_ros.nodes.announcer import Announcer
from mrl_ros.nodes.convert import best_pose, header, serialized_poses
from mrl_ros.nodes.given_pose import GivenPose
from mrl_ros.nodes.nav2.managed import ManagedNode, Role
from mrl_ros.nodes.nav2.settings import NOT_NEEDED, AmclSettings
from mrl_ros.nodes.outputs import may_act_on
from mrl_ros.nodes.pacing import Every
from mrl_ros.nodes.parameters import Parameters
from mrl_ros.nodes.qos import LATCHED, SENSOR
from mrl_ros.nodes.tracker import Tracker
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.results import Belief, Status


class Amcl(Tracker):
    settings: AmclSettings

    def __init__(self, wiring: Wiring, parameters: Parameters[Any], start: GivenPose | None) -> None:
        self._poses = wiring.publisher(PoseWithCovarianceStamped, "amcl_pose", LATCHED)
        self._particles = wiring.publisher(ParticleCloud, "particle_cloud", SENSOR)
        self._T_map_told: Transform | None = None  # None when the next pose is to be published whatever it is
        self._clouding = Every(0.5)
        super().__init__(wiring, parameters, start)
        wiring.serve(SetInitialPose, "set_initial_pose", self._set_initial_pose)
        wiring.serve(Empty, "reinitialize_global_localization", self._reinitialize)
        wiring.serve(Empty, "request_nomotion_update", self._tell_next_pose)
        self._announcer = Announcer(wiring)
        self._following = wiring.enter_context(Wiring(wiring.node))
        self._follow_map()

    def on_settings(self, settings: Any) -> None:
        self.wiring.resolve(settings.map_topic)
        moved = settings.map_topic != self.settings.map_topic
        super().on_settings(settings)
        if moved:
            self._follow_map()

    def restores_pose(self) -> bool:
        return super().restores_pose() and not self.settings.always_reset_initial_pose

    def track(self, reading: Reading) -> None:
        if isinstance(frame := reading.frame, LaserFrame):
            near, far = self.settings.laser_min_range, self.settings.laser_max_range
            beyond = (frame.ranges < near) | (frame.ranges >= (far if far > 0 else np.inf))
            reading = reading._replace(frame=replace(frame, ranges=np.where(beyond, np.nan, frame.ranges)))
        super().track(reading)

    def publish(self, belief: Belief, event: int) -> None:
        super().publish(belief, event)
        told = False
        if event == msg.Status.EVENT_IDLE or not may_act_on(belief, self.settings):
            self._T_map_told = None
        elif told := self._has_moved(belief.hypotheses[0].T_map_base):
            self._T_map_told = belief.hypotheses[0].T_map_base
            self._poses.publish(best_pose(belief, self.settings.global_frame_id))
        unsure = event != msg.Status.EVENT_IDLE and belief.status is not Status.LOCALIZED
        if self.mcl and self._particles.get_subscription_count() and (told or (unsure and self._clouding.due())):
            cloud = ParticleCloud(header=header(belief.stamp_ns, self.settings.global_frame_id))
            self._particles.publish(serialized_poses(cloud, self.mcl.particles()))

    def on_initial_pose(self, message: PoseWithCovarianceStamped) -> None:
        super().on_initial_pose(message)
        self._T_map_told = None  # BasicNavigator waits for a pose in return

    def _has_moved(self, T_map_base: Transform) -> bool:
        if self._T_map_told is None:
            return True
        metres, radians = separation(self._T_map_told, T_map_base)
        return metres > self.settings.update_min_d or radians > self.settings.update_min_a

    def _follow_map(self) -> None:
        self._following.close()
        self._announcer.follow(
            self.settings.map_topic, self._following, wanted=lambda: not self.settings.first_map_only
        )

    def _set_initial_pose(self, request: Message, response: Message) -> Message:
        self.on_initial_pose(request.pose)
        return response

    def _reinitialize(self, request: Message, response: Message) -> Message:
        self.forget()
        return self._tell_next_pose(request, response)

    def _tell_next_pose(self, _: Message, response: Message) -> Message:
        self._T_map_told = None
        return response


class AmclNode(ManagedNode):
    model = AmclSettings

    def __init__(self) -> None:
        super().__init__("amcl")
        self._last: Amcl | None = None

    def start(self, wiring: Wiring, given: Mapping[str, object]) -> None:
        for reason, names in NOT_NEEDED.items():
            for name in names.split():  # declared, so that tools which set them do not fail
                descriptor = ParameterDescriptor(description=f"Not needed. {reason}.", dynamic_typing=True)
                self.declare_parameter(name, _typed(given.get(name, "")), descriptor)
        super().start(wiring, given)

    def configure(self, wiring: Wiring) -> Role:
        belief = self._last.saved.belief if self._last else None
        start = None
        if belief and belief.status is Status.LOCALIZED and not self.parameters.settings.always_reset_initial_pose:
            start = GivenPose(belief.hypotheses[0].T_map_base, assumed=True)
        self._last = Amcl(wiring, self.parameters, start)
        return self._last


def _typed(text: object) -> object:
    """A parameter file's text as the number or truth value that it spells, if any."""
    with suppress(yaml.YAMLError):
        if isinstance(value := yaml.safe_load(str(text)), int | float):
            return value
    return str(text)
