"""The recent fixes of one GNSS receiver."""

import math
from collections import deque
from contextlib import suppress

import numpy as np

from mrl_ros.frames import SECOND, GnssFix
from mrl_ros.messages.basics import Message, stamp_ns
from mrl_ros.messages.transforms import TransformBuffer, TransformError

NEAR_NS = 2 * SECOND
UNKNOWN_COVARIANCE = np.diag([5.0, 5.0, 10.0]) ** 2


class Gnss:
    def __init__(self, buffer: TransformBuffer) -> None:
        self._buffer = buffer
        self._fixes: deque[tuple[int, Message]] = deque(maxlen=250)

    def add(self, fix: Message) -> None:
        is_place = abs(fix.latitude) <= 90 and abs(fix.longitude) <= 180 and (fix.latitude or fix.longitude)
        if fix.status.status >= 0 and is_place:
            self._fixes.append((stamp_ns(fix.header.stamp), fix))

    def near(self, stamp: int, base_frame_id: str) -> GnssFix | None:
        at, fix = min(self._fixes, key=lambda held: abs(held[0] - stamp), default=(0, None))
        if fix is None or abs(at - stamp) > NEAR_NS:
            return None
        covariance = np.reshape(fix.position_covariance, (3, 3))
        if not (fix.position_covariance_type and np.isfinite(covariance).all() and covariance.diagonal()[:2].min() > 0):
            covariance = UNKNOWN_COVARIANCE
        x = y = z = 0.0
        with suppress(TransformError):
            x, y, z = self._buffer.lookup(base_frame_id, fix.header.frame_id, None)[:3, 3].tolist()
        altitude = float(fix.altitude) if math.isfinite(fix.altitude) else None
        return GnssFix(at, fix.latitude, fix.longitude, altitude, tuple(covariance.ravel().tolist()), (x, y, z))
