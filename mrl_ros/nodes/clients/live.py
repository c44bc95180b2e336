"""Plays a bag to the real nodes, one frame at a time.

The next frame goes out when the last is answered. So a run takes as long as the work does, not as long as the
recording, and no frame is dropped however slow the computer is.
"""

from collections import deque
from collections.abc import Callable, Generator
from pathlib import Path

from geometry_msgs.msg import PoseWithCovarianceStamped
from mrl_ros_msgs import msg
from rcl_interfaces.srv import SetParameters
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from mrl_ros.errors import InputError
from mrl_ros.frames import Frame
from mrl_ros.geometry import Transform
from mrl_ros.messages.bags import Record
from mrl_ros.messages.basics import frame_name, stamp_ns, transform_from
from mrl_ros.messages.intake import Reading, Skipped
from mrl_ros.messages.playback import Playback
from mrl_ros.messages.sensors import SENSOR_TYPES
from mrl_ros.nodes.clients.publisher import BagPublisher
from mrl_ros.nodes.clients.sandbox import Sandbox, sandboxed_suite
from mrl_ros.nodes.convert import header, pose_message
from mrl_ros.report.table import Row
from mrl_ros.results import Status

EVERY_STATUS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
START_LIMIT = 600.0  # seconds; a small computer compiles for minutes the first time
TRACKING_LIMIT = 0.25  # seconds without an answer, after which a frame is taken to be waiting for transforms
ANSWER_LIMIT = 120.0


def replay_live(
    map_path: Path, playback: Playback, T_map_start: Transform | None = None
) -> Generator[tuple[Reading | Skipped, Row | None], None, None]:
    """Each sensor message, and the nodes' answer unless it was skipped."""
    with sandboxed_suite(_parameters(map_path, playback)) as sandbox:
        player = _LockStep(sandbox, playback)
        if T_map_start is not None:
            player.give_pose(T_map_start, playback.intake.settings.global_frame_id)
        for record in playback.records():
            player.queue(record)
            yield from map(player.answer, playback.take(record))
            player.drop_settled()
        yield from map(player.answer, playback.intake.settle(final=True))


def _parameters(map_path: Path, playback: Playback) -> dict[str, object]:
    topics = ",".join(topic.lstrip("/") for topic in playback.sensor_topics)
    return {name: value for name, value, _ in playback.intake.settings.parameters()} | {
        "yaml_filename": str(map_path),
        "frame_id": playback.intake.settings.global_frame_id,
        "use_sim_time": True,
        "scan_topic": "",
        "sensor_topics": topics,
        "reliable_topics": topics,
        "sensor_timeout": 2 * START_LIMIT,  # the next frame waits for a search, however slow
        "odom_topic": "odom",
        "imu_topic": (playback.imu_topic or "").lstrip("/"),
        "gnss_topic": (playback.gnss_topic or "").lstrip("/"),
        "publish_odom_tf": False,
        "initialize_at_saved_pose": False,
        "save_pose_rate": 0.0,
    }


class _LockStep:
    def __init__(self, sandbox: Sandbox, playback: Playback) -> None:
        self._sandbox, self._client = sandbox, sandbox.client
        self._tolerance = playback.intake.settings.transform_tolerance
        self._intake = playback.intake
        self._held: deque[Record] = deque()  # sensor messages that wait for their transforms, newest first
        self._answered: set[str] = set()  # sensors, for which the map is therefore prepared
        self._newest = msg.Status()
        self._awaited: tuple[int, str] | None = None  # the stamp and the sensor of the frame that is out
        self._answers: list[msg.Status] = []
        self._publisher = BagPublisher(self._client.node, playback)
        self._client.node.create_subscription(msg.Status, "mrl/status", self._on_status, EVERY_STATUS)
        self._set_parameters = self._client.node.create_client(SetParameters, "mcl/set_parameters")
        self._await(
            lambda: self._newest.ready and self._publisher.is_heard() and self._set_parameters.service_is_ready(),
            START_LIMIT,
        )

    def give_pose(self, T_map_base: Transform, map_frame: str) -> None:
        """As a person would, and before the first frame."""
        message = PoseWithCovarianceStamped(header=header(1, map_frame))  # unstamped, 0, 0, 0 would be a default
        message.pose.pose = pose_message(T_map_base)
        publisher = self._client.node.create_publisher(PoseWithCovarianceStamped, "initialpose", 1)
        self._await(publisher.get_subscription_count, ANSWER_LIMIT)
        publisher.publish(message)
        publisher.wait_for_all_acked(Duration(seconds=ANSWER_LIMIT))
        self._set_tolerance(self._tolerance)  # its answer shows that the node has had its turn at the pose

    def queue(self, record: Record) -> None:
        """A sensor message is kept back until its transforms have gone out, or the nodes could not answer it."""
        if record.type_name in SENSOR_TYPES:
            self._held.appendleft(record)
        else:
            self._publisher.publish(record)

    def drop_settled(self) -> None:
        """Skipped messages and copies would fill the memory."""
        while self._held and not self._intake.holds(self._held[-1].message):
            self._held.pop()

    def answer(self, outcome: Reading | Skipped) -> tuple[Reading | Skipped, Row | None]:
        if isinstance(outcome, Skipped):
            return outcome, None
        frame = outcome.frame
        self._answers.clear()
        self._publisher.set_clock(frame.stamp_ns)
        self._publisher.publish(self._release(frame))
        if not self._client.wait(lambda: self._answers, TRACKING_LIMIT):
            # The bag has no more transforms for this frame: it has no odometry, or it is ending.
            self._set_tolerance(0.0)
            self._await(lambda: self._answers, ANSWER_LIMIT if frame.sensor in self._answered else START_LIMIT)
            self._set_tolerance(self._tolerance)
        self._await(lambda: not self._answers[-1].searching, ANSWER_LIMIT)
        self._answered.add(frame.sensor)
        status = self._answers[-1]
        T_map_base = transform_from(status.pose.pose) if status.has_pose else None
        return outcome, Row(frame.stamp_ns, Status(status.status), T_map_base, status.confidence, status.milliseconds)

    def _release(self, frame: Frame) -> Record:
        self._awaited = frame.stamp_ns, frame.frame_id
        source = self._intake.topics[frame], frame.stamp_ns
        found = [index for index, record in enumerate(self._held) if _identity(record) == source]
        index = next(
            (at for at in found if frame_name(self._held[at].message.header.frame_id) == frame.frame_id), found[0]
        )
        record = self._held[index]
        del self._held[index]
        return record

    def _on_status(self, status: msg.Status) -> None:
        self._newest = status
        answered = stamp_ns(status.header.stamp), status.sensor_frame_id
        if status.event != msg.Status.EVENT_IDLE and answered == self._awaited:
            self._answers.append(status)

    def _set_tolerance(self, seconds: float) -> None:
        parameter = Parameter("transform_tolerance", value=seconds).to_parameter_msg()
        self._await(self._set_parameters.call_async(SetParameters.Request(parameters=[parameter])).done, ANSWER_LIMIT)

    def _await(self, done: Callable[[], object], seconds: float) -> None:
        for _ in range(round(seconds)):
            if self._client.wait(done, 1.0):
                return
            self._sandbox.check_running()
        raise InputError(
            f"The nodes gave no answer for {seconds:g} s (last heard: {self._newest.reason or 'nothing'}). "
            "Check that DDS works on this machine's loopback interface, or leave out --live."
        )


def _identity(record: Record) -> tuple[str, int]:
    return record.topic, stamp_ns(record.message.header.stamp)
