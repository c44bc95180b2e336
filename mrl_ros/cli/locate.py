"""`mrl locate`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrl_ros.cli import options

if TYPE_CHECKING:
    from mrl_ros.settings import MclSettings


@click.command()
@options.map_argument
@options.bag_argument
@options.output_option
@options.topic_option
@options.settings_options
def locate(
    map_path: Path,
    bag_path: Path,
    output: Path,
    topics: tuple[str, ...],
    settings: "MclSettings",
    params_file: Path | None,
) -> None:
    """Find each frame of a bag in the map, on its own and with no prior."""
    from mrl_ros.cli import offline

    job = offline.Job(map_path, bag_path, settings, output, topics=topics, params_file=params_file, use_odometry=False)
    job.run(offline.located)
