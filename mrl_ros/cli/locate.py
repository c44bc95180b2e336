"""`mrl locate`"""

from pathlib import Path

import click

from mrl_ros.cli import options


@click.command()
@options.map_argument
@options.bag_argument
@options.output_option
@options.topic_option
@options.parameter_options
def locate(
    map_path: Path,
    bag_path: Path,
    output: Path,
    topics: tuple[str, ...],
    namespace: str,
    params_file: Path | None,
    overrides: dict[str, str],
) -> None:
    """Find each frame of a bag in the map, on its own and with no prior."""
    from mrl_ros.cli import offline

    settings = options.load_settings(params_file, overrides, namespace)
    job = offline.Job(map_path, bag_path, settings, output, None, topics, namespace, params_file, use_odometry=False)
    job.run(offline.located)
