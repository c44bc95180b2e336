"""A lifecycle node as Nav2's manager expects one, which starts itself if there is no manager."""

import traceback
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from typing import Any, ClassVar, Protocol

from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from mrl_ros.errors import InputError
from mrl_ros.messages.basics import Message
from mrl_ros.nodes.nav2.bond import Bond
from mrl_ros.nodes.nav2.settings import LifecycleSettings
from mrl_ros.nodes.parameters import Parameters
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.settings import SettingsModel

WAIT_FOR_MANAGER = 4.0  # seconds; discovery can take nearly that long


class Role(Protocol):
    def activate(self) -> None: ...
    def deactivate(self) -> None: ...


class ManagedNode(LifecycleNode):
    model: ClassVar[type[SettingsModel]]

    def configure(self, wiring: Wiring) -> Role:
        """The wiring is closed at cleanup."""
        raise NotImplementedError

    def start(self, wiring: Wiring, given: Mapping[str, object]) -> None:
        self.parameters: Parameters[Any] = Parameters(self, self.model, given)
        self._lifecycle = Parameters(self, LifecycleSettings, given)
        self._bond = Bond(wiring)
        self._configured = wiring.enter_context(Wiring(self))
        self._activated = wiring.enter_context(ExitStack())
        self._waiting = wiring.enter_context(Wiring(self))
        self._self_started = False
        self._failure: Exception | None = None
        (self._service,) = (service for service in self.services if service.srv_type is ChangeState)
        self._service.callback = partial(self._on_request, self._service.callback)

        if self._lifecycle.settings.autostart_node:
            self._start_unmanaged()
        elif self._lifecycle.settings.autostart:
            self._waiting.every(WAIT_FOR_MANAGER, self._start_unless_managed)

    def on_configure(self, _: LifecycleState) -> TransitionCallbackReturn:
        try:
            self._role = self.configure(self._configured)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(str(error) if isinstance(error, InputError) else traceback.format_exc())
            self._configured.close()
            self._failure = error
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._role.activate()
        if (period := self._lifecycle.settings.bond_heartbeat_period) > 0:
            self._activated.enter_context(self._bond.held(period))
        self._activated.callback(self._role.deactivate)
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._activated.close()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: LifecycleState) -> TransitionCallbackReturn:
        self._activated.close()
        self._configured.close()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def destroy_node(self) -> None:
        super().destroy_node()
        # rclpy leaves this alive, and a manager would go on calling its services after a restart.
        self._state_machine.destroy_when_not_in_use()

    def _start_unless_managed(self) -> None:
        if not self.count_clients(self._service.srv_name):
            self.get_logger().info("No lifecycle manager is there, so the node starts by itself.")
            self._start_unmanaged()

    def _start_unmanaged(self) -> None:
        self._waiting.close()
        if self.trigger_configure() != TransitionCallbackReturn.SUCCESS:
            raise InputError(f"{self.get_name()} cannot start. {self._failure}")
        self.trigger_activate()
        self._self_started = True

    def _on_request(
        self, change: Callable[[Message, Message], Message], request: Message, response: Message
    ) -> Message:
        self._waiting.close()
        transition = request.transition
        configuring = (
            transition.label == "configure" if transition.label else transition.id == Transition.TRANSITION_CONFIGURE
        )
        if self._self_started and configuring:  # a manager has come after all, and would give up on an active node
            self.trigger_deactivate()
            self.trigger_cleanup()
        self._self_started = False
        try:
            return change(request, response)
        except RuntimeError:  # rclpy raises for a transition that the state lacks, which a resetting manager asks for
            response.success = False
            return response
