"""`mrl evaluate`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mrl_ros.cli import options

if TYPE_CHECKING:
    from mrl_ros.report.score import Limit, Score

LIMIT = click.FloatRange(min=0, min_open=True)


@click.command()
@click.argument("table_path", metavar="TABLE.csv", type=options.PATH)
@click.argument("reference_path", metavar="REFERENCE.tum", type=options.PATH)
@click.option("--right", nargs=2, type=LIMIT, metavar="M DEG", help="Right is within both.  [default: 0.3 5]")
@click.option("--wrong", nargs=2, type=LIMIT, metavar="M DEG", help="Wrong is beyond either.  [default: 1 15]")
def evaluate(
    table_path: Path, reference_path: Path, right: tuple[float, float] | None, wrong: tuple[float, float] | None
) -> None:
    """Compare a table from `locate` or `replay` with reference poses."""
    import numpy as np

    from mrl_ros.messages.trajectory import read_trajectory
    from mrl_ros.report.score import RIGHT, WRONG, Limit, score
    from mrl_ros.report.table import read_csv

    near = Limit(*right or RIGHT)
    far = Limit(*map(max, near, wrong or WRONG))  # no pose is both right and wrong
    rows = read_csv(table_path)
    result = score(rows, read_trajectory(reference_path), near, far)

    click.echo(f"{'frames':18}{len(rows):7}, of which {result.frames} have a reference pose")
    click.echo("\n".join(_counts(result, near, far)))
    if result.localized:
        for label, (metres, degrees) in zip(
            ("error, median", "error, 95%", "error, worst"),
            np.percentile(result.errors, (50, 95, 100), axis=0),
            strict=True,
        ):
            click.echo(f"{label:18}{metres:7.3f} m {degrees:7.2f} deg")
        across, height, heading, tilt = np.median(result.parts, axis=0)
        if (result.parts[:, 1::2] > (0.001, 0.01)).any():  # a robot that keeps to the plane has nothing more to tell
            click.echo(f"{'median, in plane':18}{across:7.3f} m {heading:7.2f} deg  x and y; heading")
            click.echo(f"{'median, out of it':18}{height:7.3f} m {tilt:7.2f} deg  height; tilt")
    click.echo(f"{'time, median':18}{np.median([row.ms for row in rows]):7.2f} ms")
    click.echo(f"\n{'confidence':18}{'frames':>7}{'mean':>9}{'right':>9}")
    for band in result.reliability:
        click.echo(f"{f'{band.low:.2f} to {band.high:.2f}':18}{band.frames:7}{band.confidence:9.1%}{band.right:9.1%}")


def _counts(result: "Score", near: "Limit", far: "Limit") -> Iterator[str]:
    for label, count, meaning in (
        ("localized", result.localized, ""),
        ("right", result.right, f"localized, within {near.metres:g} m and {near.degrees:g} deg"),
        ("wrong", result.wrong, f"localized, beyond {far.metres:g} m or {far.degrees:g} deg"),
        ("best guess right", result.best_guess_right, "whatever the status"),
    ):
        yield f"{label:18}{count:7}{count / result.frames:9.1%}  {meaning}".rstrip()
