"""Gets a map ready for each sensor that the robot turns out to have, while tracking goes on with the others."""

import traceback
from collections.abc import Callable
from functools import partial

from mrl_ros.errors import InputError
from mrl_ros.extras import explained
from mrl_ros.maps.prepared import Map
from mrl_ros.mcl.warm_up import warm_up
from mrl_ros.messages.intake import Reading
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.nodes.worker import Worker


class Layers:
    def __init__(self, wiring: Wiring, track: Callable[[Reading], None]) -> None:
        self._log, self._worker, self._track = wiring.log, Worker(wiring), track
        self._site: Map | None = None
        self._ready: set[str] = set()
        self._preparing: dict[str, Reading | None] = {}  # each sensor's newest frame, which is tracked afterwards
        self._failures: dict[str, str] = {}

    @property
    def preparing(self) -> bool:
        return bool(self._preparing)

    @property
    def problem(self) -> str | None:
        """Why some sensor's frames are not tracked."""
        slow = (f"the map is being prepared for the {sensor} (slow the first time)" for sensor in self._preparing)
        return next(slow, None) or next(iter(self._failures.values()), None)

    def use(self, site: Map | None) -> None:
        self._site, self._preparing, self._failures = site, {}, {}
        self._ready = {*site.sensors} if site and len(site.sensors) == 1 else set()  # as `ready_map` leaves it

    def prepare(self, sensor: str) -> None:
        if self._site and sensor not in (*self._ready, *self._preparing, *self._failures):
            self._preparing[sensor] = None
            self._worker.submit(sensor, partial(self._warm_up, self._site, sensor))

    def admits(self, reading: Reading) -> bool:
        """Whether the frame can be tracked now."""
        if (sensor := reading.frame.sensor) in self._ready:
            return True
        self.prepare(sensor)
        if sensor in self._preparing:
            self._preparing[sensor] = reading
        return False

    def fail(self, sensor: str, reason: str) -> None:
        """Until the next map."""
        self._ready.discard(sensor)
        self._failures[sensor] = reason
        self._log.error(reason)

    def _warm_up(self, site: Map, sensor: str) -> None:
        failure = None
        try:
            warm_up(site, [sensor])
        except (InputError, ModuleNotFoundError) as error:
            failure = str(explained(error) if isinstance(error, ModuleNotFoundError) else error)
        except Exception as error:  # the other sensors go on
            failure = f"The map could not be prepared for the {sensor}: {error!r}"
            self._log.warning(traceback.format_exc())
        self._worker.hand_back(partial(self._finish, site, sensor, failure))

    def _finish(self, site: Map, sensor: str, failure: str | None) -> None:
        if site is not self._site or sensor not in self._preparing:
            return
        held = self._preparing.pop(sensor)
        if failure:
            self.fail(sensor, failure)
            return
        self._ready.add(sensor)
        if held:
            self._track(held)
