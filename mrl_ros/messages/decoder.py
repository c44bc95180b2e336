"""Any sensor's message to a frame, with what calibrations, odometry, the IMU and GNSS add to it."""

from collections.abc import Callable
from dataclasses import replace

from mrl_ros.errors import InputError
from mrl_ros.frames import Frame
from mrl_ros.geometry import Transform
from mrl_ros.messages import findings
from mrl_ros.messages.basics import CLOUD_TYPE, GNSS_TYPE, IMU_TYPE, INFO_TYPE, Message, frame_name
from mrl_ros.messages.calibrations import CalibrationError
from mrl_ros.messages.cameras import Cameras
from mrl_ros.messages.findings import Finding
from mrl_ros.messages.gnss import Gnss
from mrl_ros.messages.motion import Motion
from mrl_ros.messages.point_clouds import decode_cloud
from mrl_ros.messages.sensors import SCAN_TYPE, decode_scan
from mrl_ros.messages.transforms import TransformBuffer
from mrl_ros.settings import Settings


class Decoder:
    def __init__(self, buffer: TransformBuffer, note: Callable[[Finding], object]) -> None:
        self._buffer, self._note = buffer, note
        self._cameras, self._motion, self._gnss = Cameras(note), Motion(buffer, note), Gnss(buffer)

    def add_aid(self, topic: str, type_name: str, message: Message) -> None:
        if type_name == INFO_TYPE:
            self._cameras.calibrations.add(topic, message)
        elif type_name == IMU_TYPE:
            self._motion.inertia.add(message)
        elif type_name == GNSS_TYPE:
            self._gnss.add(message)

    def name(self, topic: str, type_name: str, frame_id: str) -> str:
        """The `frame_id` that the frame will have."""
        return frame_id if type_name in (SCAN_TYPE, CLOUD_TYPE) else self._cameras.name(topic, frame_id)

    def lacks_calibration(self, topic: str, type_name: str, frame_id: str) -> bool:
        return type_name not in (SCAN_TYPE, CLOUD_TYPE) and self._cameras.calibrations.find(topic, frame_id) is None

    def is_in_world(self, type_name: str, frame_id: str, settings: Settings) -> bool:
        """A base that bobs above its footprint does not make that a world."""
        return type_name != SCAN_TYPE and (
            frame_id in (settings.global_frame_id, settings.odom_frame_id)
            or ("base" not in frame_id and self._buffer.moves_in(settings.base_frame_id, frame_id))
        )

    def decode(
        self,
        topic: str,
        type_name: str,
        message: Message,
        T_base_sensor: Transform,
        settings: Settings,
        *,
        has_odometry: bool,
    ) -> Frame | Finding:
        """The frame, or why there is none."""
        frame: Frame
        try:
            if type_name == SCAN_TYPE:
                frame = decode_scan(message, T_base_sensor)
            elif type_name == CLOUD_TYPE:
                frame = cloud = decode_cloud(message, T_base_sensor)
                if cloud.times is None and len(cloud.points):
                    self._note(findings.no_point_times(frame.frame_id))
            else:
                frame = self._cameras.decode(topic, message, T_base_sensor, settings.base_frame_id)
        except CalibrationError as error:
            return findings.uncalibrated(topic, str(error))
        except InputError as error:  # with the bare cause
            return findings.malformed(frame_name(message.header.frame_id), str(error))
        if type_name != SCAN_TYPE:
            frame = self._motion.added_to(frame, settings, has_odometry=has_odometry)
        fix = self._gnss.near(frame.stamp_ns, settings.base_frame_id)
        return replace(frame, gnss=fix) if fix else frame
