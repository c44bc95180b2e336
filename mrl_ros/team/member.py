"""One robot of a team: its drive, its share of the search for loops, and what it knows of the others."""

from collections import Counter

import numpy as np

from mrl_ros.geometry import Transform, inverse
from mrl_ros.mcl.gaussian import Gaussian
from mrl_ros.team.closer import Closer
from mrl_ros.team.drive import Drive, map_number
from mrl_ros.team.exchange import Exchange
from mrl_ros.team.journal import Journal
from mrl_ros.team.layout import MAP, Layout
from mrl_ros.team.log import Log
from mrl_ros.team.outbox import Addressee
from mrl_ros.team.packets import Whereabouts
from mrl_ros.team.records import Key, plain_name
from mrl_ros.team.shapes import Shapes

BANDWIDTH = 20_000.0  # bytes a second
SOLVE_PERIOD = 2.0
DRIFT = np.diag([0.1] * 3 + [0.02] * 3) ** 2  # since the last patch


class Member:
    """Give frames to `drive` and packets to `exchange`. Call `work` while there is time, and `send` now and then."""

    def __init__(
        self,
        name: str,
        sensor: str,
        rng: np.random.Generator,
        bandwidth: float = BANDWIDTH,
        journal: Journal | None = None,
    ) -> None:
        self.name, self.log, self.journal = plain_name(name), Log(), journal
        self.layout, self.shapes = Layout(self.log), Shapes(self.log)
        restored = journal.restore(sensor, self.log, self.shapes) if journal else None
        self.track = int(rng.integers(2**32)) if restored is None else restored
        self.drive = Drive(self.track, self.name, sensor, self.log, self.shapes)
        self.exchange = Exchange(self.track, self.log, self.shapes, bandwidth)
        self._closer = Closer(self.layout, self.shapes, lambda verdict: self.log.offer(self.track, verdict))
        self._solved = -np.inf
        self._joined: tuple[int, dict[Key, Transform]] = -1, {}

    def work(self, now: float) -> bool:
        """One short job. False if there is none."""
        if self._closer.work(now):
            return True
        if now - self._solved >= SOLVE_PERIOD:
            self._solved = now
            self.layout.solve()
        return False

    def send(self, now: float) -> list[tuple[Addressee, bytes]]:
        if self.journal:
            self.journal.save(self.track, self.log, self.shapes)
        return self.exchange.send(now, self.whereabouts)

    @property
    def whereabouts(self) -> Whereabouts | None:
        """None until the first patch, and after a kidnapping until the next."""
        drive = self.drive
        if not (drive.tied and drive.tracer.sure):
            return None
        key, (_, T_path_patch) = next(reversed(drive.middles.items()))
        return Whereabouts(key, inverse(T_path_patch) @ drive.tracer.T_path_base)

    def joined(self) -> dict[Key, Transform]:
        """`T_team_node` of the patches and maps that share a frame with the robot's last patch."""
        layout = self.layout
        if self._joined[0] != layout.version and (origin := self.origin()):
            nodes = np.flatnonzero(layout.group == layout.group[layout.nodes[origin]])
            T_team_layout = inverse(layout.poses[layout.nodes[origin]])
            self._joined = layout.version, {layout.keys[node]: T_team_layout @ layout.frame(node) for node in nodes}
        return self._joined[1]

    def company(self) -> set[int]:
        """The tracks of the teammates that share the frame."""
        return {key.track for key in self.joined() if key.number != MAP} - {self.track}

    def names(self) -> dict[int, str]:
        """By track. Those that are alike get their track's number too, unless only one of them is still about."""
        starts, about = self.log.starts, {self.track, *self.exchange.teammates}
        counts = Counter(start.name for start in starts.values())
        present = Counter(start.name for track, start in starts.items() if track in about)
        return {
            track: start.name + f"_{track:08x}" * ((present if track in about else counts)[start.name] > 1)
            for track, start in starts.items()
        }

    def origin(self) -> Key | None:
        """The patch whose frame is the team's. Robots that hold the same records choose the same."""
        layout = self.layout
        node = next((layout.nodes[key] for key in reversed(self.shapes.own) if key in layout.nodes), None)
        if node is None:
            return None
        firsts = (layout.keys[first] for first in set(layout.stretch) if layout.group[first] == layout.group[node])
        return min((key for key in firsts if key.number != MAP), key=lambda key: (self.log.starts[key.track].rank, key))

    def robots(self) -> dict[int, Transform]:
        """`T_team_base` of this robot now, and of its teammates when they last said, by track."""
        joined = self.joined()
        places = [self.whereabouts, *(each.whereabouts for each in self.exchange.teammates.values())]
        return {at.key.track: joined[at.key] @ at.T_patch_base for at in places if at and at.key in joined}

    def handed_fix(self, map_id: str | None = None) -> Gaussian | None:
        """`T_map_base` by way of a teammate that was localized in this map, or in any if none is named."""
        layout, here = self.layout, self.whereabouts
        if here is None or (node := layout.nodes.get(here.key)) is None:
            return None
        for edge in layout.edges:
            site = layout.keys[edge.first]
            wanted = site.number == MAP and (map_id is None or site.track == map_number(map_id))
            handed = wanted and edge.accepted and layout.keys[edge.second].track != self.track
            if handed and layout.group[edge.first] == layout.group[node]:
                metres, radians = layout.slack_from(edge.first).of(node)
                T_map_patch = inverse(layout.frame(edge.first)) @ layout.poses[node]
                patch = Gaussian(T_map_patch, np.diag([metres] * 3 + [radians] * 3) ** 2)
                return patch.then(Gaussian(here.T_patch_base, DRIFT))
        return None
