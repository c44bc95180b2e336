"""The tf tree: a buffer that never waits, so that it may be asked from inside a callback."""

import threading
from functools import reduce

import numpy as np

from mrl_ros.errors import InputError
from mrl_ros.frames import SECOND
from mrl_ros.geometry import Transform, inverse
from mrl_ros.messages.basics import Message, frame_name, pose_row, stamp_ns
from mrl_ros.messages.history import JUMP_NS, History

MAX_FRAMES = 1000  # detectors that name a new frame for each object would fill the memory


class TransformError(InputError):
    """A transform is not known."""


class DisconnectedError(TransformError):
    def __init__(self, target: str, source: str) -> None:
        super().__init__(f"No transform links '{source}' to '{target}'. Publish one, or correct the frame names.")


class OutOfTimeError(TransformError):
    """The frames are linked, but not at that time. `nearest_ns` is the closest time that the link covers."""

    def __init__(self, history: History, wanted_ns: int) -> None:
        self.link = f"'{history.parent}' -> '{history.child}'"
        self.nearest_ns = history.stamps[0 if wanted_ns < history.stamps[0] else -1]
        self.ahead_ns = wanted_ns - self.nearest_ns  # negative if the time is before all that is known
        self.offset = f"{abs(self.ahead_ns) / SECOND:.3f} s " + (
            "after the newest" if self.ahead_ns > 0 else "before the oldest"
        )
        super().__init__(f"That time is {self.offset} transform {self.link}. Check the clocks and use_sim_time.")


class TransformBuffer:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._by_child: dict[str, History] = {}
        self._odometry_by_parent: dict[str, History] = {}
        self._lock = threading.Lock()
        self.invalid_links: set[tuple[str, str]] = set()  # parent and child of transforms that were not numbers
        self.contested: dict[str, tuple[str, str]] = {}  # frames that have had two parents

    def add(self, tf_message: Message, static: bool) -> None:
        with self._lock:
            for stamped in tf_message.transforms:
                self._store(self._by_child, frame_name(stamped.child_frame_id), stamped, stamped.transform, static)

    def add_odometry(self, odometry: Message) -> None:
        """Used only while tf does not link the odometry's frame to the robot."""
        with self._lock:
            self._store(self._odometry_by_parent, frame_name(odometry.header.frame_id), odometry, odometry.pose.pose)

    def lookup(self, target: str, source: str, stamp_ns: int | None, *, moving_in: str = "") -> Transform:
        """T_target_source at a time, or the latest for None.

        A transform on /tf that has never changed counts as static, unless its parent is `moving_in`: the odometry of a
        robot that has not moved yet still has to be up to date.
        """
        target, source, moving_in = frame_name(target), frame_name(source), frame_name(moving_in)
        with self._lock:
            try:
                return self._through_tree(target, source, stamp_ns, moving_in)
            except DisconnectedError:
                if (odometry := self._odometry_by_parent.get(target)) is None:
                    raise
                T_child_source = self._through_tree(odometry.child or source, source, stamp_ns, moving_in)
                return _pose(odometry, stamp_ns, moving_in) @ T_child_source

    def newest_ns(self, parent: str) -> int | None:
        """The latest stamp of any transform from `parent` that is not static."""
        with self._lock:
            links = (*self._by_child.values(), *self._odometry_by_parent.values())
            return max((link.stamps[-1] for link in links if link.parent == parent and not link.static), default=None)

    def rewind(self, stamp_ns: int) -> None:
        """Time has jumped back to `stamp_ns`: forgets the motion from before the jump."""
        with self._lock:
            for store in (self._by_child, self._odometry_by_parent):
                for history in store.values():
                    if history.constant is None and history.stamps[-1] > stamp_ns + JUMP_NS:
                        history.keep_newest()

    def ancestors(self, frame: str) -> list[str]:
        """The frame's parent, that one's parent, and so on."""
        with self._lock:
            return [history.parent for history in self._chain(frame_name(frame))]

    def moves_in(self, frame: str, world: str) -> bool:
        """Whether `world` is above the frame, with a link between them that has changed."""
        with self._lock:
            chain = self._chain(frame)
            steps = next((index + 1 for index, link in enumerate(chain) if link.parent == world), 0)
            return any(link.constant is None for link in chain[:steps])

    def odometry_frames(self) -> list[str]:
        """The frames that Odometry messages were in."""
        with self._lock:
            return list(self._odometry_by_parent)

    def _store(
        self, store: dict[str, History], key: str, stamped: Message, pose: Message, static: bool = False
    ) -> None:
        parent, child = frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)
        try:
            stamp, row = stamp_ns(stamped.header.stamp), pose_row(pose)
        except InputError:
            if len(self.invalid_links) < MAX_FRAMES:
                self.invalid_links.add((parent, child))
            return
        history = store.get(key)
        if history and history.parent != parent:
            self.contested[child] = history.parent, parent
        if history and (history.parent, history.child) == (parent, child) and not (static or history.static):
            history.add(stamp, row)
        elif parent and parent != child:
            store[key] = History(parent, child, stamp, row, static=static)
            if len(store) > MAX_FRAMES:
                stalest = min(store, key=lambda name: (store[name].static, store[name].stamps[-1]))
                del store[stalest]
                self.contested.pop(stalest, None)

    def _chain(self, frame: str) -> list[History]:
        """The links from a frame up to its root."""
        chain: list[History] = []
        while (history := self._by_child.get(frame)) and history not in chain:  # a faulty tree may hold a loop
            chain.append(history)
            frame = history.parent
        return chain

    def _through_tree(self, target: str, source: str, stamp_ns: int | None, moving_in: str) -> Transform:
        up_from_source, up_from_target = self._chain(source), self._chain(target)
        above_target = [target, *(history.parent for history in up_from_target)]
        for steps, frame in enumerate([source, *(history.parent for history in up_from_source)]):
            if frame in above_target:  # links above this one, such as a recorded map -> odom, play no part
                down = [
                    inverse(_pose(link, stamp_ns, moving_in)) for link in up_from_target[: above_target.index(frame)]
                ]
                down += [_pose(link, stamp_ns, moving_in) for link in reversed(up_from_source[:steps])]
                return reduce(np.matmul, down, np.eye(4))
        raise DisconnectedError(target, source)


def _pose(history: History, stamp_ns: int | None, moving_in: str) -> Transform:
    if history.constant is not None and (history.static or history.parent != moving_in):
        return history.constant
    if stamp_ns is None:
        stamp_ns = history.stamps[-1]
    if not history.stamps[0] <= stamp_ns <= history.stamps[-1]:
        raise OutOfTimeError(history, stamp_ns)
    return history.at(stamp_ns)
