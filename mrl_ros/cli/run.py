"""mrl run"""

import re
from importlib import import_module
from pathlib import Path

import click

from mrl_ros.cli.options import PATH, parameter_options, refuse_unknown, topic_option
from mrl_ros.errors import InputError


@click.command()
@click.argument("map_path", metavar="[MAP]", type=PATH, required=False)
@topic_option
@parameter_options
@click.option("-r", "--remap", "remaps", multiple=True, metavar="FROM:=TO", help="Remap a topic. May be repeated.")
@click.option("--nav2", is_flag=True, help="Stand in for Nav2's amcl and map_server.")
@click.option("--ros-args", is_flag=True, hidden=True, expose_value=False)  # typed out of habit before -p and -r
def run(
    map_path: Path | None,
    topics: tuple[str, ...],
    params_file: Path | None,
    overrides: dict[str, str],
    namespace: str,
    remaps: tuple[str, ...],
    nav2: bool,
) -> None:
    """Run the nodes in one process, until Ctrl-C.

    Without MAP, the map is taken from the `map` topic.
    """
    from mrl_ros.nodes import main
    from mrl_ros.nodes.reference import parameter_names

    refuse_unknown(overrides, parameter_names(nav2=nav2))
    for package in ("rclpy", "mrl_ros_msgs", *(["nav2_msgs", "bond"] if nav2 else [])):
        import_module(package)  # here, where a missing one is explained
    if not re.fullmatch(r"(/?[A-Za-z_]\w*)?(/[A-Za-z_]\w*)*/?", namespace, re.ASCII):
        raise InputError(f"'{namespace}' is not a ROS namespace. Use letters, digits and '_', and begin with a letter.")
    if map_path:
        overrides["yaml_filename"] = str(map_path)
    if topics:
        overrides["sensor_topics"] = ",".join(topics)
    arguments = ["--ros-args", *(["--params-file", str(params_file)] if params_file else [])]
    for rule in [*remaps, *([f"__ns:=/{namespace.strip('/')}"] if namespace else [])]:
        arguments += ["-r", rule]
    main.run("nav2_suite" if nav2 else "suite", arguments, overrides)
