"""Options that several commands share."""

from collections.abc import Callable, Collection, Iterable, Mapping
from difflib import get_close_matches
from functools import wraps
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

import click

from mrl_ros.errors import InputError

if TYPE_CHECKING:
    from mrl_ros.settings import MclSettings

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


def parameter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command `namespace`, `params_file` and `overrides`, which holds text by parameter name."""

    @click.option("--base-frame", metavar="NAME", help="The robot's frame.  [default: base_link]")
    @click.option("--odom-frame", metavar="NAME", help="The odometry frame.  [default: odom]")
    @click.option("--namespace", default="", metavar="NAME", help="The robot's ROS namespace.")
    @click.option("--params-file", type=PATH, help="A ROS parameter file with an `mcl` or `amcl` block.")
    @click.option("-p", "--param", "assignments", multiple=True, metavar="NAME:=VALUE", help="Set one parameter.")
    @wraps(command)
    def with_overrides(
        base_frame: str | None, odom_frame: str | None, assignments: tuple[str, ...], **rest: Any
    ) -> None:
        frames = {"base_frame_id": base_frame, "odom_frame_id": odom_frame}
        overrides = dict(map(_split, assignments)) | {
            name: value for name, value in frames.items() if value is not None
        }
        command(overrides=overrides, **rest)

    return with_overrides


def refuse_unknown(names: Iterable[str], known: Collection[str]) -> None:
    """For names typed on the command line. A file may hold others, as a stock `amcl` block does."""
    for name in names:
        if name not in known:
            similar = get_close_matches(name, known, 1)
            advice = f"Did you mean {similar[0]}?" if similar else "See docs/parameters.md."
            raise InputError(f"There is no parameter {name}. {advice}")


def load_settings(params_file: Path | None, overrides: Mapping[str, str], namespace: str = "") -> "MclSettings":
    """What the `mcl` and `pose_graph` nodes would run with in that namespace."""
    from mrl_ros.graph.settings import GraphSettings, ReplaySettings
    from mrl_ros.nodes.parameter_file import read_blocks, values_for

    refuse_unknown(overrides, [name for name, _, _ in ReplaySettings().parameters()])
    node, graph_node = (str(PurePosixPath("/", namespace, name)) for name in ("mcl", "pose_graph"))
    files = [read_blocks(params_file)] if params_file else []
    of_graph = {
        name: value for name, value in values_for(graph_node, files).items() if name in GraphSettings.model_fields
    }
    values = values_for(node, files) | of_graph
    if params_file and not values:
        raise InputError(f"{params_file} has no parameters for {node}. Add an `mcl` block, or give the --namespace.")
    return ReplaySettings.from_parameters({**values, **overrides})


def _split(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InputError(f"The parameter {assignment!r} has no value. Write it as NAME:=VALUE.")
    return name.removesuffix(":"), value
