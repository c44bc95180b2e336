"""The relocalize service. A call waits as a coroutine, so tracking goes on and calls may overlap."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from mrl_ros_msgs import msg
from mrl_ros_msgs.srv import Relocalize
from rclpy.task import Future

from mrl_ros.mcl.filter import Mcl
from mrl_ros.messages.basics import Message
from mrl_ros.nodes.convert import best_pose, pose_with_covariance
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.results import Belief, Hint

DEFAULT_RADIUS = 5.0
DEFAULT_TIMEOUT = 5.0


@dataclass(eq=False)
class Call:
    hint: Hint | None
    deadline: float
    remark: Future  # what the answer's reason begins with
    started: bool = False


class RelocalizeService:
    def __init__(self, wiring: Wiring, now: Callable[[], tuple[Belief, str]]) -> None:
        """`now` gives the belief and the map's frame."""
        self._wiring, self._now = wiring, now
        self._calls: list[Call] = []
        wiring.serve(Relocalize, "relocalize", self._serve)

    def start_search(self, mcl: Mcl) -> None:
        """Before each frame. Calls with the same hint share a search, and the others take their turn."""
        if self._calls and not any(call.started for call in self._calls):
            mcl.relocalize(hint := self._calls[0].hint)
            for call in self._calls:
                call.started = call.hint == hint

    def answer_searched(self) -> None:
        self._answer([call for call in self._calls if call.started], "")

    def expire(self, mcl: Mcl | None, *, at_once: bool = False) -> None:
        overdue = [call for call in self._calls if at_once or time.monotonic() > call.deadline]
        self._answer(overdue, "no search finished in time; ")
        if mcl and any(call.started for call in overdue) and not any(call.started for call in self._calls):
            mcl.cancel()  # or the hint could move the robot long after its caller was told that it had not

    def _answer(self, calls: list[Call], remark: str) -> None:
        for call in calls:
            self._calls.remove(call)
            call.remark.set_result(remark)

    async def _serve(self, request: Message, response: Message) -> Message:
        hint = Hint(request.hint.x, request.hint.y, request.radius or DEFAULT_RADIUS) if request.use_hint else None
        if not request.timeout >= 0 or (hint and not (math.isfinite(hint.x + hint.y) and 0 < hint.radius < math.inf)):
            remark = "not searched, as hint and radius must be finite, and radius and timeout not negative; "
        else:
            deadline = time.monotonic() + (request.timeout or DEFAULT_TIMEOUT)
            self._calls.append(call := Call(hint, deadline, Future(executor=self._wiring.node.executor)))
            remark = await call.remark

        belief, map_frame = self._now()
        response.status, response.confidence = belief.status.value, float(belief.confidence)
        response.reason = remark + belief.reason
        if belief.hypotheses:
            response.pose = best_pose(belief, map_frame)
        response.rivals = [
            msg.Hypothesis(pose=pose_with_covariance(rival), probability=float(rival.probability))
            for rival in belief.hypotheses[1:]
        ]
        return response
