"""`mrl replay`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrl_ros.cli import options
from mrl_ros.errors import InputError

if TYPE_CHECKING:
    from mrl_ros.geometry import Transform


@click.command()
@options.map_argument
@options.bag_argument
@options.output_option
@options.report_option
@click.option("--initial-pose", nargs=7, metavar="X Y Z QX QY QZ QW", help="Where the robot starts in the map.")
@click.option("--live", is_flag=True, help="Play the bag to the real nodes over DDS. Needs ROS 2.")
@click.option("--no-odometry", is_flag=True, help="Ignore the recorded odometry, and follow the sensor alone.")
@options.topic_option
@options.parameter_options
def replay(
    map_path: Path,
    bag_path: Path,
    output: Path,
    report: Path | None,
    initial_pose: tuple[str, ...] | None,
    live: bool,
    no_odometry: bool,
    topics: tuple[str, ...],
    namespace: str,
    params_file: Path | None,
    overrides: dict[str, str],
) -> None:
    """Localize through a bag, as the robot would have."""
    from mrl_ros.cli import offline

    settings = options.load_settings(params_file, overrides, namespace)
    given = _pose(initial_pose) if initial_pose else None
    job = offline.Job(
        map_path, bag_path, settings, output, report, topics, namespace, params_file, use_odometry=not no_odometry
    )
    if live:
        from mrl_ros.nodes.clients.live import replay_live

        job.run(lambda _, playback: replay_live(map_path, playback, given))
    else:
        T_map_start = settings.T_map_start if given is None else given
        job.run(partial(offline.tracked, T_map_start=T_map_start, assumed=given is None))


def _pose(option: tuple[str, ...]) -> "Transform":
    from mrl_ros.messages.trajectory import parse_pose

    try:
        return parse_pose(option)
    except ValueError as error:
        raise InputError(f"--initial-pose: {error}. Give X Y Z QX QY QZ QW, such as 1 2 0 0 0 0 1.") from error
