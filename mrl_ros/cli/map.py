"""`mrl map`"""

import click

from mrl_ros.cli.map_build import build
from mrl_ros.cli.map_info import info


@click.group("map", commands=[build, info])
def map_commands() -> None:
    """Build a map, or look into one."""
