"""`mrl relocalize`"""

import math

import click

from mrl_ros.errors import InputError


@click.command()
@click.option("--hint", nargs=2, type=float, metavar="X Y", help="Search only near this point of the map.")
@click.option("--radius", type=float, default=5.0, show_default=True, help="Metres about the hint.")
@click.option("--timeout", type=float, default=5.0, show_default=True, help="Seconds to wait for the search.")
@click.option("--namespace", default="", metavar="NAME", help="The nodes' ROS namespace.")
def relocalize(hint: tuple[float, float] | None, radius: float, timeout: float, namespace: str) -> None:
    """Ask the running nodes to search the map now.

    Exits with 1 unless the answer is `localized`.
    """
    if not (all(map(math.isfinite, (*(hint or ()), radius, timeout))) and radius > 0 and timeout > 0):
        raise InputError("--hint, --radius or --timeout is out of range. Give finite numbers, the last two above 0.")

    from mrl_ros.geometry import to_planar
    from mrl_ros.messages.basics import Message, transform_from
    from mrl_ros.nodes.clients.relocalize import call_relocalize
    from mrl_ros.results import Hint, Status

    def place(pose: Message) -> str:
        x, y, yaw = to_planar(transform_from(pose))
        return f"x {x:.2f} m, y {y:.2f} m, yaw {math.degrees(yaw):.1f} degrees"

    answer = call_relocalize(namespace, Hint(*hint, radius) if hint else None, timeout)
    click.echo(f"{answer.status}: {answer.reason}")
    if answer.pose.header.frame_id:
        click.echo(f"Best guess: {place(answer.pose.pose.pose)}, confidence {answer.confidence:.3f}")
    for rival in answer.rivals:
        click.echo(f"Rival:      {place(rival.pose.pose)}, probability {rival.probability:.3f}")
    if answer.status != Status.LOCALIZED.value:
        raise SystemExit(1)
