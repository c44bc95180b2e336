"""`mrl demo`"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from mrl_ros.cli import options

if TYPE_CHECKING:
    from mrl_ros.report.table import Row
    from mrl_ros.sim.simulator import Simulator, Step

PEOPLE = 6
OPENINGS = ("Switched on, with no initial pose", "Kidnapped", "Kidnapped again")


@click.command()
@click.option("--sensor", type=click.Choice(["laser"]), default="laser", expose_value=False, help="What the robot has.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives another drive.")
@click.option("--seconds", type=click.FloatRange(1, 600), default=40.0, show_default=True, help="Of each drive.")
@click.option("--report", type=options.PATH, default="demo.html", show_default=True, help="The HTML page to write.")
@click.option("--picture", type=options.PATH, help="Also write the track as a PNG.")
def demo(seed: int, seconds: float, report: Path, picture: Path | None) -> None:
    """Watch the real nodes find a simulated robot, which is kidnapped twice. Needs ROS 2."""
    from mrl_ros.cli.output import refuse_overwriting, unwinding_on_sigterm
    from mrl_ros.files import replacing
    from mrl_ros.maps.nav2 import read_grid
    from mrl_ros.report.page import write_page
    from mrl_ros.report.picture import write_picture
    from mrl_ros.share import shared_file
    from mrl_ros.sim.simulator import Simulator

    map_path = shared_file("maps/warehouse.yaml")
    grid = read_grid(map_path)
    refuse_overwriting([report, picture], [])
    with unwinding_on_sigterm(), ExitStack() as outputs:
        page_file = outputs.enter_context(replacing(report))
        picture_file = outputs.enter_context(replacing(picture)) if picture else None
        simulator = Simulator(grid, seed=seed, people=PEOPLE)
        drives = list(_drives(simulator, seconds))
        steps = [step for drive in drives for step in drive]
        rows = _localize(map_path, simulator, steps)

        for number, (opening, drive) in enumerate(zip(OPENINGS, drives, strict=True)):
            first = number * len(drive)
            click.echo(f"\n{opening}, at {number * seconds:g} s:")
            for line in _story(drive, rows[first : first + len(drive)]):
                click.echo(f"  {line}")
        truth = [(step.stamp_ns, step.T_map_base) for step in steps]
        frames = (frame for step in steps for frame in step.frames)
        write_page(page_file, "A simulated robot, kidnapped twice", grid, rows, frames, truth)
        if picture_file:
            write_picture(picture_file, grid, rows, truth)
    click.echo(f"\nWrote {click.format_filename(report)}. Open it in a browser.")


def _drives(simulator: "Simulator", seconds: float) -> Iterator[list["Step"]]:
    for _ in OPENINGS:
        yield list(simulator.run(seconds))
        simulator.kidnap(min_distance=8.0)


def _localize(map_path: Path, simulator: "Simulator", steps: Sequence["Step"]) -> list["Row"]:
    from mrl_ros.cli.output import progress
    from mrl_ros.messages.bags import Bag
    from mrl_ros.messages.playback import Playback
    from mrl_ros.nodes.clients.live import replay_live
    from mrl_ros.settings import MclSettings
    from mrl_ros.sim.recording import write_bag

    click.echo(f"A simulated laser robot drives through a warehouse in which {PEOPLE} people walk about.")
    click.echo("Starting the nodes. The first time, they compile for a while.")
    with TemporaryDirectory() as folder:
        write_bag(Path(folder, "drive"), simulator.robot, steps)
        with Bag(Path(folder, "drive")) as bag, closing(replay_live(map_path, Playback(bag, MclSettings()))) as answers:
            return [row for _, row in progress(answers, "Localizing", len(steps)) if row]


def _story(drive: Sequence["Step"], rows: Sequence["Row"]) -> Iterator[str]:
    """What the nodes said, judged by where the robot really was."""
    import numpy as np

    from mrl_ros.frames import SECOND
    from mrl_ros.report.score import score
    from mrl_ros.results import Status

    truth = [(step.stamp_ns, step.T_map_base) for step in drive]
    found = next((index for index, row in enumerate(rows) if score([row], truth[index : index + 1]).right), None)
    if found and (misled := score(rows[:found], truth[:found]).wrong):
        yield f"kept to a wrong pose for {misled} scan(s)"
    if doubts := [row.status.value for row in rows[:found] if row.status is not Status.LOCALIZED]:
        yield "said " + " and ".join(f"{status} for {count} scan(s)" for status, count in Counter(doubts).items())
    if found is None:
        yield "was not found"
        found = 0
    else:
        seconds, metres = (drive[found].stamp_ns - drive[0].stamp_ns) / SECOND, drive[found].travelled
        yield f"was found at scan {found + 1}, after {seconds:.1f} s and {metres - drive[0].travelled:.1f} m"
    rest = score(rows[found:], truth[found:])
    error = f", with a median error of {100 * np.median(rest.errors[:, 0]):.1f} cm" if rest.localized else ""
    yield f"then localized for {rest.localized} of {rest.frames} scans, {rest.wrong} of them wrongly{error}"
