"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from mrl_ros.errors import InputError

PATH = click.Path(path_type=Path, readable=False)  # the readers say what is wrong with a path, and how to fix it

map_argument = click.argument("map_path", metavar="MAP", type=PATH)
bag_argument = click.argument("bag_path", metavar="BAG", type=PATH)
output_option = click.option(
    "-o", "--output", required=True, type=PATH, help="The table, as CSV. A name that ends in .tum gives a TUM file."
)
report_option = click.option("--report", type=PATH, help="Also write an HTML page about the run.")
topic_option = click.option(
    "--topic", "topics", multiple=True, metavar="NAME", help="Use only this sensor topic. May be repeated."
)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `settings`, from the options below, and `params_file`."""

    @click.option("--base-frame", metavar="NAME", help="The robot's frame.  [default: base_link]")
    @click.option("--odom-frame", metavar="NAME", help="The odometry frame.  [default: odom]")
    @click.option("--params-file", type=PATH, help="A ROS parameter file with an `mcl` or `amcl` block.")
    @click.option("-p", "--param", "assignments", multiple=True, metavar="NAME:=VALUE", help="Set one parameter.")
    @wraps(command)
    def with_settings(
        base_frame: str | None, odom_frame: str | None, assignments: tuple[str, ...], **rest: Any
    ) -> None:
        from mrl_ros.cli.parameters import load_settings

        values = dict(map(_split, assignments))
        frames = {"base_frame_id": base_frame, "odom_frame_id": odom_frame}
        values |= {name: frame for name, frame in frames.items() if frame is not None}
        command(settings=load_settings(rest["params_file"], values), **rest)

    return with_settings


def _split(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"The parameter {assignment!r} has no value. Write it as NAME:=VALUE.")
    return name.removesuffix(":"), value
