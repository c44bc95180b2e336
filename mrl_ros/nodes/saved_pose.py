"""The last pose, kept on disk for the next start."""

import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from mrl_ros.errors import InputError
from mrl_ros.files import cache_folder, expanded, replacing
from mrl_ros.geometry import Transform, from_row, separation, to_row
from mrl_ros.nodes.pacing import Every
from mrl_ros.nodes.wiring import Wiring
from mrl_ros.nodes.worker import Worker
from mrl_ros.results import Belief, Status
from mrl_ros.settings import MclSettings

WORTH_SAVING = 0.02  # metres or radians; a parked robot should not wear out its flash memory


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[1]
    map_id: str
    pose: tuple[float, float, float, float, float, float, float] | None  # x y z qx qy qz qw; None if in doubt

    def is_like(self, other: "Record") -> bool:
        if self.pose and other.pose and self.map_id == other.map_id:
            return max(separation(from_row(self.pose), from_row(other.pose))) < WORTH_SAVING
        return self == other


class SavedPose:
    def __init__(self, wiring: Wiring) -> None:
        self._wiring, self._worker = wiring, Worker(wiring)
        self._saving = Every(0.0)
        self._writing = threading.Lock()
        self._written: Record | None = None
        self.belief: Belief | None = None  # the last frame's, from the first fix on

    def load(self, map_id: str, settings: MclSettings) -> Transform | None:
        path = self._path(settings)
        try:
            record = Record.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            return None
        except (OSError, ValidationError):
            self._wiring.log.warning(f"{path} is not a pose that this version can read, so the map is searched.")
            return None
        return from_row(record.pose) if record.pose and record.map_id == map_id else None

    def keep(self, belief: Belief, settings: MclSettings) -> None:
        """For each frame's belief. A pose that later frames put in doubt is withdrawn."""
        if belief.status is Status.LOCALIZED or self.belief:
            self.belief = belief
            if settings.save_pose_rate > 0:
                self._saving.seconds = 1 / settings.save_pose_rate
                if self._saving.due():
                    self._worker.submit("save", partial(self._write, self._path(settings)))

    def flush(self, settings: MclSettings) -> None:
        if settings.save_pose_rate > 0:
            try:
                self._write(self._path(settings))
            except InputError as error:
                self._wiring.log.error(str(error))

    def _path(self, settings: MclSettings) -> Path:
        if settings.saved_pose_filepath:
            return expanded(settings.saved_pose_filepath)
        node = self._wiring.node
        return cache_folder() / f"poses/{node.context.get_domain_id()}{node.get_namespace()}/pose.json"

    def _write(self, path: Path) -> None:
        with self._writing:
            if (belief := self.belief) is None:
                return
            pose = to_row(belief.hypotheses[0].T_map_base) if belief.status is Status.LOCALIZED else None
            record = Record.model_validate({"format": 1, "map_id": belief.map_id, "pose": pose})
            if self._written and record.is_like(self._written) and path.exists():
                return
            with suppress(OSError):  # `replacing` says what is wrong
                path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as temporary:
                temporary.write_text(record.model_dump_json())
            self._written = record
