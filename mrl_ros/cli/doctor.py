"""`mrl doctor`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrl_ros.cli import options

if TYPE_CHECKING:
    from mrl_ros.messages.checkup import Checkup
    from mrl_ros.settings import MclSettings


@click.command()
@click.argument("bag_path", metavar="[BAG]", type=options.PATH, required=False)
@click.option(
    "--seconds", type=click.FloatRange(1, 3600), default=6.0, show_default=True, help="How long to listen to a robot."
)
@options.settings_options
def doctor(bag_path: Path | None, seconds: float, settings: "MclSettings", params_file: Path | None) -> None:
    """Check a running robot, or a bag, and say what to change.

    Exits with 1 if it finds something that stops localization.
    """
    from mrl_ros.messages.checkup import Checkup

    checkup, findings = Checkup(settings), []
    if bag_path is None:
        from mrl_ros.nodes.clients.doctor import examine

        findings += examine(checkup, seconds)
    else:
        _examine_bag(checkup, bag_path)
    findings += checkup.findings()

    click.echo("\n".join(checkup.facts()))
    for finding in sorted(findings, key=lambda finding: not finding.blocking):
        label = click.style("Problem:", "red") if finding.blocking else click.style("Note:", "yellow")
        click.echo(f"\n{label} {finding.cause}\n  {finding.fix}")
    if any(finding.blocking for finding in findings):
        raise SystemExit(1)
    click.echo("\nNothing stands in the way of localization.")


def _examine_bag(checkup: "Checkup", path: Path) -> None:
    from mrl_ros.cli.output import progress
    from mrl_ros.messages.bags import Bag
    from mrl_ros.messages.playback import Playback

    with Bag(path) as bag:
        for record in progress(Playback(bag, checkup.settings).records(), "Reading", unit="messages"):
            checkup.observe(*record)
