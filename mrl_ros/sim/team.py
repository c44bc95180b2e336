"""Several robots in one process, each with the team's real classes, and a simulated radio between them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from mrl_ros.frames import SECOND, Frame
from mrl_ros.geometry import Transform
from mrl_ros.sim.robot import Robot
from mrl_ros.sim.scene import World
from mrl_ros.sim.simulator import Simulator, Step
from mrl_ros.team.member import Member

HEAD_START, LATEST_START = 14.0, 0.5  # metres between two robots on the tour, and the share of it in which all start
CLOCK_SPREAD = 100_000  # seconds


def patrols(world: World, robot: Robot, count: int, seconds: float, seed: int, people: int = 0) -> list[Iterator[Step]]:
    """Each robot starts somewhere else on the world's tour, with a clock of its own, and wanders once that ends."""
    rng, tour = np.random.default_rng(seed), world.tour
    metres = np.cumsum(np.linalg.norm(np.diff(tour, axis=0, prepend=tour[:1]), axis=1))
    spacing = min(HEAD_START, LATEST_START * metres[-1] / count)
    drives: list[Iterator[Step]] = []
    for start in spacing * (rng.permutation(count) + rng.random()):
        waypoints = np.vstack([[np.interp(start, metres, axis) for axis in tour.T], tour[metres > start + 0.5]])
        own_seed, clock = rng.integers(1, CLOCK_SPREAD, 2).tolist()
        simulator = Simulator(world, robot, seed=own_seed, people=people, start_ns=clock * SECOND)
        drives.append(islice(chain(simulator.follow(waypoints), simulator.run(seconds)), round(seconds * robot.rate)))
    return drives


class Fleet:
    """`members` may be replaced, and `cut_off` changed, between ticks."""

    def __init__(self, members: Sequence[Member], loss: float = 0.0, seed: int = 0) -> None:
        self.members, self.loss, self.now = list(members), loss, 0.0
        self.cut_off: set[int] = set()  # those who hear no one, and whom no one hears
        self._rng = np.random.default_rng(seed)

    def tick(self, seconds: float, readings: Sequence[Iterable[tuple[Frame, Transform | None]]] = ()) -> None:
        """`readings` holds what each member's sensors gave in that time."""
        self.now += seconds
        for member, own in zip(self.members, readings, strict=False):
            for frame, T_odom_base in own:
                member.drive.follow(frame, T_odom_base)
        for number, member in enumerate(self.members):
            while member.work(self.now):
                pass
            for to, packet in member.send(self.now):
                for other, receiver in enumerate(self.members):
                    addressed = other != number and to in (None, receiver.track)
                    if addressed and self.cut_off.isdisjoint((number, other)) and self._rng.random() >= self.loss:
                        receiver.exchange.receive(packet, self.now)

    def drive(self, seconds: float, steps: Sequence[Step]) -> None:
        self.tick(seconds, [[(frame, step.T_odom_base) for frame in step.frames] for step in steps])

    def rest(self, seconds: float) -> None:
        """The robots stand still, and go on talking."""
        for _ in range(round(2 * seconds)):
            self.tick(0.5)
