"""`mrl map build`"""

import math
from pathlib import Path

import click

from mrl_ros.cli import options
from mrl_ros.errors import InputError

MODEL_ROLES = ("descriptor", "features", "matcher")


@click.command()
@click.argument("inputs", metavar="INPUT...", nargs=-1, required=True, type=options.PATH)
@click.option("-o", "--output", required=True, type=options.PATH, help="The map folder to write.")
@click.option("--poses", type=options.PATH, help="A TUM file of the base's poses. Without it, they are worked out.")
@click.option("--trajectories", type=options.PATH, help="A folder for each bag's poses, as <bag name>.tum.")
@click.option("--extend", type=options.PATH, metavar="MAP", help="Start from this map, which is left as it is.")
@click.option("--method", metavar="NAME", help="Another method than the default: see docs/maps.md.")
@click.option(
    "--model",
    "models",
    multiple=True,
    type=(click.Choice(MODEL_ROLES), str),
    metavar="ROLE NAME",
    help=f"A camera's own model, as an ONNX file, a folder or a name on the hub. Roles: {', '.join(MODEL_ROLES)}.",
)
@click.option(
    "--datum",
    type=(click.FloatRange(-90, 90), click.FloatRange(-180, 180), float, float),
    metavar="LAT LON ALT HEADING",
    help="Where the map's origin is in WGS84, and its x axis in degrees counter-clockwise from east.",
)
@click.option("--report", type=options.PATH, help="An HTML page of the pose graph, when the poses are worked out.")
@options.topic_option
@options.parameter_options
def build(
    inputs: tuple[Path, ...],
    output: Path,
    poses: Path | None,
    trajectories: Path | None,
    extend: Path | None,
    method: str | None,
    models: tuple[tuple[str, str], ...],
    datum: tuple[float, float, float, float] | None,
    report: Path | None,
    topics: tuple[str, ...],
    namespace: str,
    params_file: Path | None,
    overrides: dict[str, str],
) -> None:
    """Write a map folder from bags, a folder of posed images, a COLMAP model or a map file."""
    from mrl_ros.cli.mapping import MapJob
    from mrl_ros.cli.output import progress
    from mrl_ros.stored import BuildOptions, Datum

    if datum and not all(map(math.isfinite, datum)):
        raise InputError("--datum holds something that is not a number. Give degrees and metres.")
    MapJob(
        inputs,
        output,
        options.load_settings(params_file, overrides, namespace),
        BuildOptions(method, dict(models), progress),
        poses=poses,
        trajectories=trajectories,
        extend=extend,
        datum=datum and Datum(*datum[:3], math.radians(datum[3])),
        report=report,
        topics=topics,
        namespace=namespace,
    ).run()
