"""The relocalize service. A call waits as a coroutine, so tracking goes on and calls may overlap."""

import math
import time
from collections.abc import Callable

from mrl_ros_msgs import msg
from mrl_ros_msgs.srv import Relocalize
from rclpy.task import Future

from mrl_ros.messages.basics import Message
from mrl_ros.nodes.convert import best_pose, pose_with_covariance
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.results import Belief, Hint

DEFAULT_RADIUS = 5.0
DEFAULT_TIMEOUT = 5.0


class RelocalizeService:
    def __init__(
        self, wiring: Wiring, ask: Callable[[Hint | None], None], now: Callable[[], tuple[Belief, str]]
    ) -> None:
        """`ask` starts a search. `now` gives the belief and the map's frame."""
        self._wiring, self._ask, self._now = wiring, ask, now
        self._deadlines: dict[Future, float] = {}
        wiring.serve(Relocalize, "relocalize", self._serve)

    def finish(self, remark: str = "") -> None:
        """Answers every waiting call."""
        while self._deadlines:
            self._deadlines.popitem()[0].set_result(remark)

    def expire(self) -> None:
        for call, deadline in list(self._deadlines.items()):
            if time.monotonic() > deadline:
                del self._deadlines[call]
                call.set_result("no search finished in time; ")

    async def _serve(self, request: Message, response: Message) -> Message:
        hint = Hint(request.hint.x, request.hint.y, request.radius or DEFAULT_RADIUS) if request.use_hint else None
        if not request.timeout >= 0 or (hint and not (math.isfinite(hint.x + hint.y) and 0 < hint.radius < math.inf)):
            remark = "not searched, as hint and radius must be finite, and radius and timeout not negative; "
        else:
            call = Future(executor=self._wiring.node.executor)
            self._deadlines[call] = time.monotonic() + (request.timeout or DEFAULT_TIMEOUT)
            self._ask(hint)
            remark = await call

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
