"""Slow work, off the executor."""

import threading
import traceback
from collections.abc import Callable

from mrl_ros.errors import InputError
from mrl_ros.nodes.wiring import Wiring


class Worker:
    """One thread. A job replaces the one of its kind that is still waiting, so a backlog cannot build up."""

    def __init__(self, wiring: Wiring) -> None:
        self._wiring = wiring
        self._jobs: dict[str, Callable[[], object]] = {}
        self._changed = threading.Condition()
        self._closed = False
        wiring.callback(self._close)
        threading.Thread(target=self._work, name=wiring.node.get_name(), daemon=True).start()

    def submit(self, kind: str, job: Callable[[], object]) -> None:
        with self._changed:
            self._jobs[kind] = job
            self._changed.notify()

    def hand_back(self, callback: Callable[[], object]) -> None:
        """For a job: has the executor call this, unless the wiring is closed by then."""
        self._wiring.node.executor.create_task(lambda: self._closed or callback())

    def _close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _work(self) -> None:
        told = ""
        while job := self._next_job():
            try:
                job()
            except Exception as error:  # one failed search must not end localization
                failure = str(error) if isinstance(error, InputError) else traceback.format_exc()
                if failure != told and not self._closed:
                    self._wiring.log.error(failure)
                told = failure

    def _next_job(self) -> Callable[[], object] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._jobs or self._closed)
            return None if self._closed else self._jobs.pop(next(iter(self._jobs)))
