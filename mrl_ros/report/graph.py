"""A page about a pose graph: its robots, and the loops that were accepted and rejected."""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from mrl_ros.geometry import Array, inverse, separation
from mrl_ros.graph.model import PoseGraph, Solution
from mrl_ros.report.picture import COLOURS, PIXELS
from mrl_ros.report.templates import write_html
from mrl_ros.report.top_view import bulk, corners_around, top_view
from mrl_ros.results import Status

ACCEPTED, REJECTED = COLOURS[Status.LOCALIZED], COLOURS[Status.LOST]
ROBOT_COLOURS = ("#2f5fd0", "#f08c00", "#8e44ad", "#27303f", "#4dc3f5", "#8c5a2b", "#c9b800", "#a5a0f0")
MAX_PICTURES, MAX_ROBOTS, MAX_LISTED = 6, 40, 100


def write_graph_report(
    path: Path,
    graph: PoseGraph,
    solution: Solution,
    title: str,
    names: Sequence[str] | None = None,
    points: Array | None = None,
    robot_names: Sequence[str] | None = None,
) -> None:
    """`names` label the nodes, and `robot_names` the robots in the order of their first nodes.

    `points` are rows of x, y and z in the largest component's frame, which are drawn under it.
    """
    anchors, loops = _largest_first(solution), ~graph.trusted
    rejected = np.flatnonzero(~solution.accepted)
    parts = [
        {
            "poses": int((solution.component == anchor).sum()),
            "picture": _picture(graph, solution, anchor, points if anchor == anchors[0] else None, robot_names),
        }
        for anchor in anchors[:MAX_PICTURES]
    ]
    robot_count = len(np.unique(graph.robots()))
    figures = [
        ("accepted loops", (loops & solution.accepted).sum()),
        ("rejected loops", len(rejected)),
        ("poses", len(graph.poses)),
        ("robot" + "s" * (robot_count != 1), robot_count),
        ("common frame" if len(anchors) == 1 else "separate frames", len(anchors)),
    ]
    nearest = rejected[np.argsort(solution.errors[rejected], kind="stable")[:MAX_LISTED]]
    write_html(
        path,
        "graph.html",
        title=title,
        colours={"accepted": ACCEPTED, "rejected": REJECTED},
        figures=[(label, f"{count:,}") for label, count in figures],
        failures=solution.failures,
        parts=parts,
        part_count=len(anchors),
        robots=list(islice(_robots(graph, solution, anchors, robot_names), MAX_ROBOTS)),
        robot_count=robot_count,
        rejected=[_loop(graph, solution, edge, names) for edge in nearest],
        rejected_count=len(rejected),
    )


def draw_graph(
    graph: PoseGraph, solution: Solution, points: Array | None = None, robot_names: Sequence[str] | None = None
) -> Image.Image:
    """The largest component."""
    return Image.open(io.BytesIO(_picture(graph, solution, _largest_first(solution)[0], points, robot_names)))


def _largest_first(solution: Solution) -> list[int]:
    anchors, sizes = np.unique(solution.component, return_counts=True)
    return [int(anchor) for anchor in anchors[np.argsort(-sizes, kind="stable")]]


def _picture(
    graph: PoseGraph, solution: Solution, anchor: int, points: Array | None, robot_names: Sequence[str] | None
) -> bytes:
    points = np.empty((0, 3)) if points is None else points
    positions, inside = solution.poses[:, :2, 3], solution.component == anchor
    canvas = top_view(points, corners_around(positions[inside], bulk(points)), PIXELS)
    edges, lines = inside[graph.ends].all(axis=1), positions[graph.ends]
    width = 3.0 if inside.sum() < 5000 else 1.5

    rejected = lines[edges & ~solution.accepted]
    strength = float(np.interp(math.log10(len(rejected) + 1), (1.0, 3.5), (1.0, 0.2)))  # or thousands hide all else
    faint = (round(255 - strength * (255 - part)) for part in ImageColor.getrgb(REJECTED))
    canvas.segments(rejected, "#{:02x}{:02x}{:02x}".format(*faint), 0.3 + 1.2 * strength)
    accepted = lines[edges & solution.accepted & ~graph.trusted]
    canvas.segments(accepted, ACCEPTED, width * 0.6)
    canvas.dots(
        accepted.reshape(-1, 2), ACCEPTED, width * (1.7 if len(accepted) < 500 else 0.8)
    )  # a loop is often shorter than a pixel
    numbers = np.unique(graph.robots(), return_inverse=True)[1]
    for index, colour in enumerate(ROBOT_COLOURS):
        own = numbers[graph.ends[:, 0]] % len(ROBOT_COLOURS) == index
        canvas.segments(lines[edges & graph.trusted & own], colour, width)

    shown = np.unique(numbers[inside])
    robots = [(_name(n, robot_names)[:20], _colour(n)) for n in shown] if len(shown) <= len(ROBOT_COLOURS) else []
    return canvas.png([*robots, ("accepted", ACCEPTED), ("rejected", REJECTED)])


def _robots(
    graph: PoseGraph, solution: Solution, anchors: list[int], names: Sequence[str] | None
) -> Iterator[dict[str, object]]:
    robots = graph.robots()
    lengths = np.linalg.norm(graph.T_first_second[:, :3, 3], axis=1)
    for number, first in enumerate(np.unique(robots)):
        ends = (robots[graph.ends] == first).sum(axis=1)
        verdicts = solution.accepted & ~graph.trusted, ~solution.accepted
        yield {
            "name": _name(number, names),
            "colour": _colour(number),
            "frame": 1 + anchors.index(solution.component[first]),
            "poses": int((robots == first).sum()),
            "metres": lengths[graph.trusted & (ends == 2)].sum(),
            "loops": [int((verdict & (ends == own)).sum()) for own in (2, 1) for verdict in verdicts],
        }


def _loop(graph: PoseGraph, solution: Solution, edge: int, names: Sequence[str] | None) -> dict[str, object]:
    first, second = graph.ends[edge]
    metres, radians = separation(inverse(solution.poses[first]) @ solution.poses[second], graph.T_first_second[edge])
    sigmas = math.sqrt(solution.errors[edge])  # infinite for a loop that never reached the solver
    miss = f"{metres:.2f} m", f"{math.degrees(radians):.1f}°", f"{sigmas:,.1f}" if math.isfinite(sigmas) else ""
    return {
        "first": first if names is None else names[first],
        "second": second if names is None else names[second],
        "miss": miss if solution.component[first] == solution.component[second] else None,
    }


def _name(number: int, names: Sequence[str] | None) -> str:
    return names[number] if names and number < len(names) else f"robot {number + 1}"


def _colour(number: int) -> str:
    return ROBOT_COLOURS[number % len(ROBOT_COLOURS)]
