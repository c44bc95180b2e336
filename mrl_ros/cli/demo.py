"""`mrl demo`"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from mrl_ros.cli import options
from mrl_ros.errors import InputError

if TYPE_CHECKING:
    from mrl_ros.report.table import Row
    from mrl_ros.sim.scene import World
    from mrl_ros.sim.simulator import Simulator, Step

PEOPLE = 6
OPENINGS = ("Switched on, with no initial pose", "Kidnapped", "Kidnapped again")
SECONDS = {"laser": 40.0, "lidar": 25.0, "camera": 12.0}  # of each drive, by sensor
NOUNS = {"camera": "image"}
TEAM_SECONDS = 90.0
MAPPING_SPACING = 2.0  # metres between the frames of the mapping drive


@click.command()
@click.option("--sensor", type=click.Choice(list(SECONDS)), default="laser", help="What the robot has.")
@click.option("--robots", type=click.IntRange(1, 20), default=1, help="Several have no map, and find each other.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives another drive.")
@click.option("--seconds", type=click.FloatRange(1, 600), help="Of each drive.  [default: 12 to 90]")
@click.option("--method", metavar="NAME", help="As for `mrl map build`. With `classical`, a camera needs no model.")
@click.option("--report", type=options.PATH, default="demo.html", show_default=True, help="The HTML page to write.")
@click.option("--picture", type=options.PATH, help="Also write the track as a PNG.")
def demo(
    sensor: str, robots: int, seed: int, seconds: float | None, method: str | None, report: Path, picture: Path | None
) -> None:
    """Watch the real nodes find a simulated robot, which is kidnapped twice. Needs ROS 2."""
    if robots > 1:
        if method:
            raise InputError("--method is for a map, and a team has none. Leave it out.")
        from mrl_ros.cli.demo_team import run_team_demo

        run_team_demo(robots, sensor, seed, seconds or TEAM_SECONDS, report, picture)
    else:
        _run_alone(sensor, seed, seconds or SECONDS[sensor], method, report, picture)


def _run_alone(sensor: str, seed: int, seconds: float, method: str | None, report: Path, picture: Path | None) -> None:
    from mrl_ros.cli.output import progress, refuse_overwriting, unwinding_on_sigterm
    from mrl_ros.files import replacing
    from mrl_ros.maps.prepared import Map
    from mrl_ros.maps.sources import read_map
    from mrl_ros.messages.bags import Bag
    from mrl_ros.messages.playback import Playback
    from mrl_ros.nodes.clients.live import replay_live
    from mrl_ros.report.page import write_page
    from mrl_ros.report.picture import write_picture
    from mrl_ros.settings import MclSettings
    from mrl_ros.sim.demo_robots import ROBOTS
    from mrl_ros.sim.recording import write_bag
    from mrl_ros.sim.simulator import Simulator
    from mrl_ros.sim.worlds import warehouse

    refuse_overwriting([report, picture], [])
    with unwinding_on_sigterm(), ExitStack() as opened:
        page_file = opened.enter_context(replacing(report))
        picture_file = opened.enter_context(replacing(picture)) if picture else None
        folder, world = Path(opened.enter_context(TemporaryDirectory())), warehouse()
        map_path = _map(world, sensor, method, folder)
        site = Map(read_map(map_path))

        click.echo(f"A simulated {sensor} robot drives through a warehouse in which {PEOPLE} people walk about.")
        robot = ROBOTS[sensor]
        count = round(seconds * robot.rate)
        simulator = Simulator(world, robot, seed=seed, people=PEOPLE)
        steps = list(progress(_drives(simulator, seconds), "Driving", len(OPENINGS) * count))
        write_bag(folder / "drive", robot, steps)

        click.echo("Starting the nodes. The first time, they compile for a while.")
        playback = Playback(opened.enter_context(Bag(folder / "drive")), MclSettings(), sensors=site.sensors)
        with closing(replay_live(map_path, playback)) as answers:
            rows = [row for _, row in progress(answers, "Localizing", len(steps)) if row]

        for number, opening in enumerate(OPENINGS):
            part = slice(number * count, (number + 1) * count)
            click.echo(f"\n{opening}, at {number * seconds:g} s:")
            for line in _story(steps[part], rows[part], NOUNS.get(sensor, "scan")):
                click.echo(f"  {line}")
        truth = [(step.stamp_ns, step.T_map_base) for step in steps]
        frames = (frame for step in steps for frame in step.frames)
        write_page(page_file, "A simulated robot, kidnapped twice", site, rows, frames, truth)
        if picture_file:
            write_picture(picture_file, site, rows, truth)
    click.echo(f"\nWrote {click.format_filename(report)}. Open it in a browser.")


def _map(world: "World", sensor: str, method: str | None, folder: Path) -> Path:
    from mrl_ros.building.layers import build_layers, check_method
    from mrl_ros.cli.output import busy, progress
    from mrl_ros.maps.folder import write_map
    from mrl_ros.share import shared_file
    from mrl_ros.sim.demo_robots import MAPPERS, MAPPING_TOUR
    from mrl_ros.sim.survey import mapping_drive
    from mrl_ros.stored import BuildOptions, StoredMap

    if sensor not in MAPPERS:
        if method:
            raise InputError(f"The {sensor}'s map is not built but shipped, so it has no --method. Leave it out.")
        return shared_file("maps/warehouse.yaml")
    check_method(method)
    click.echo("Building a map from one simulated drive with known poses.")
    with busy("Driving"):
        survey = mapping_drive(world, *MAPPERS[sensor], spacing=MAPPING_SPACING, tour=MAPPING_TOUR)
    write_map(folder / "map", build_layers([survey], StoredMap({}), BuildOptions(method, progress=progress)))
    return folder / "map"


def _drives(simulator: "Simulator", seconds: float) -> Iterator["Step"]:
    for _ in OPENINGS:
        yield from simulator.run(seconds)
        simulator.kidnap(min_distance=8.0)


def _story(drive: Sequence["Step"], rows: Sequence["Row"], noun: str) -> Iterator[str]:
    """What the nodes said, judged by where the robot really was."""
    import numpy as np

    from mrl_ros.frames import SECOND
    from mrl_ros.report.score import score
    from mrl_ros.results import Status

    truth = [(step.stamp_ns, step.T_map_base) for step in drive]
    found = next((index for index, row in enumerate(rows) if score([row], truth[index : index + 1]).right), None)
    if found and (misled := score(rows[:found], truth[:found]).wrong):
        yield f"kept to a wrong pose for {misled} {noun}(s)"
    if doubts := [row.status.value for row in rows[:found] if row.status is not Status.LOCALIZED]:
        yield "said " + " and ".join(f"{status} for {count} {noun}(s)" for status, count in Counter(doubts).items())
    if found is None:
        yield "was not found"
        found = 0
    else:
        seconds, metres = (drive[found].stamp_ns - drive[0].stamp_ns) / SECOND, drive[found].travelled
        yield f"was found at {noun} {found + 1}, after {seconds:.1f} s and {metres - drive[0].travelled:.1f} m"
    rest = score(rows[found:], truth[found:])
    error = f", with a median error of {100 * np.median(rest.errors[:, 0]):.1f} cm" if rest.localized else ""
    yield f"then localized for {rest.localized} of {rest.frames} {noun}s, {rest.wrong} of them wrongly{error}"
