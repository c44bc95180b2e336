"""`mrl doctor`"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrl_ros.cli import options

if TYPE_CHECKING:
    from mrl_ros.messages.checkup import Checkup
    from mrl_ros.messages.findings import Finding


@click.command()
@click.argument("bag_path", metavar="[BAG]", type=options.PATH, required=False)
@click.option(
    "--seconds", type=click.FloatRange(1, 3600), default=6.0, show_default=True, help="How long to listen to a robot."
)
@click.option(
    "--sensor",
    "kinds",
    type=click.Choice(["laser", "lidar", "camera", "labels"]),
    multiple=True,
    help="Check only this kind.",
)
@options.parameter_options
def doctor(
    bag_path: Path | None,
    seconds: float,
    kinds: tuple[str, ...],
    namespace: str,
    params_file: Path | None,
    overrides: dict[str, str],
) -> None:
    """Check a running robot, or a bag, and say what to change.

    Exits with 1 if it finds something that stops localization.
    """
    from mrl_ros.messages.checkup import Checkup
    from mrl_ros.messages.sensors import SENSORS

    sensors = kinds or SENSORS
    settings = options.load_settings(params_file, overrides, namespace)
    checkup, findings = Checkup(settings), []
    if bag_path is None:
        from mrl_ros.nodes.clients.doctor import examine

        findings += examine(checkup, seconds, namespace, sensors)
    else:
        findings += _examine_bag(checkup, bag_path, settings.named_topics, namespace, sensors)
    told = {finding.key for finding in findings}  # a live robot shows more of a fault than its messages do
    findings += [finding for finding in checkup.findings() if finding.key not in told]

    click.echo("\n".join(checkup.facts()))
    for finding in sorted(findings, key=lambda finding: not finding.blocking):
        label = click.style("Problem:", "red") if finding.blocking else click.style("Note:", "yellow")
        click.echo(f"\n{label} {finding.cause}\n  {finding.fix}")
    if any(finding.blocking for finding in findings):
        raise SystemExit(1)
    click.echo("\nNothing stands in the way of localization.")


def _examine_bag(
    checkup: "Checkup", path: Path, topics: Sequence[str], namespace: str, sensors: Sequence[str]
) -> list["Finding"]:
    """Feeds `checkup`, and returns what the choice of topics has found."""
    from mrl_ros.cli.output import progress
    from mrl_ros.messages.bags import Bag
    from mrl_ros.messages.playback import Playback

    with Bag(path) as bag:
        playback = Playback(bag, checkup.settings, topics, namespace=namespace, sensors=sensors)
        for record in progress(playback.records(), "Reading", unit="messages"):
            checkup.observe(*record)
    return playback.intake.findings
