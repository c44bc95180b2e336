"""Everything that lists the parameters. `python -m mrl_ros.nodes.reference` rewrites those files in the repository."""

import json
from collections.abc import Iterable
from pathlib import Path

from mrl_ros.graph.settings import GraphSettings
from mrl_ros.nodes.nav2.settings import NOT_NEEDED, AmclSettings, LifecycleSettings
from mrl_ros.settings import ClockSettings, MapServerSettings, MclSettings, SettingsModel

SUITE: dict[str, list[SettingsModel]] = {
    "map_server": [MapServerSettings()],
    "mcl": [MclSettings()],
    "pose_graph": [GraphSettings()],
}
DROP_IN: dict[str, list[SettingsModel]] = {
    "map_server": [MapServerSettings(), LifecycleSettings()],
    "amcl": [AmclSettings(), LifecycleSettings()],
}
MADE_BY = "Made by `python -m mrl_ros.nodes.reference`"
NOT_NEEDED_HEADING = "### Not needed\n"
PAGE = f"""<!-- {MADE_BY}. -->
# Parameters

Set them in a parameter file, with `-p NAME:=VALUE`, or while the nodes run with `ros2 param set`. A value that does
not fit is refused with its reason. `config/mrl.yaml` and `config/nav2.yaml` hold the defaults.

- `-p` beats every file, a later file beats an earlier one, and a block that names a node beats `/**`.
- A block named without a leading slash, such as `amcl:`, holds in any namespace.
- `mcl` and `amcl` read each other's block, so one file serves the suite, the drop-in and `mrl replay`.
- `mcl` and `pose_graph` read each other's block too. The parameters about tf and the frames belong to `mcl`, and hold
  for the transform that `pose_graph` publishes.
- `mcl` leaves `map → odom` to `pose_graph` if it starts with `use_pose_graph:=true`. `suite` and the launch files see
  to that.
- Lists may be written as text with commas. Numbers may be quoted or whole, and paths may start with `~/`.
- Every node takes `use_sim_time`. `place_recognition` and `matcher` take nothing else.
"""

Row = tuple[str, object, str]


def parameter_names(*, nav2: bool) -> set[str]:
    models = [ClockSettings(), *(model for each in (DROP_IN if nav2 else SUITE).values() for model in each)]
    return {name for name, _, _ in _rows(models)} | set(" ".join(NOT_NEEDED.values()).split() if nav2 else ())


def derived_files(root: Path) -> dict[Path, str]:
    added = [row for row in _rows([AmclSettings()]) if row not in _rows([MclSettings()])]
    sections = {
        "`mcl`": _rows(SUITE["mcl"]),
        "`pose_graph`": _rows(SUITE["pose_graph"]),
        "`map_server`": _rows(SUITE["map_server"]),
        "The drop-in's `amcl`: as `mcl`, with these added or changed": added,
        "The drop-in's `amcl` and `map_server`": _rows([LifecycleSettings()]),
    }
    page = PAGE + "".join(f"\n## {title}\n\n{_table(rows)}" for title, rows in sections.items())
    guide, heading, _ = (root / "docs/nav2.md").read_text(encoding="utf-8").partition(NOT_NEEDED_HEADING)
    unneeded = "".join(f"| `{'`, `'.join(names.split())}` | {why} |\n" for why, names in NOT_NEEDED.items())
    return {
        root / "docs/parameters.md": page,
        root / "docs/nav2.md": f"{guide}{heading}\n| Parameters | Why |\n|---|---|\n{unneeded}",
        root / "config/mrl.yaml": _config(SUITE),
        root / "config/nav2.yaml": _config(DROP_IN),
    }


def _rows(models: Iterable[SettingsModel]) -> list[Row]:
    return [row for model in models for row in model.parameters()]


def _table(rows: list[Row]) -> str:
    lines = [f"| `{name}` | `{json.dumps(default)}` | {text} |\n" for name, default, text in rows]
    return "| Name | Default | Meaning |\n|---|---|---|\n" + "".join(lines)


def _config(nodes: dict[str, list[SettingsModel]]) -> str:
    text = f"# Every parameter at its default. Copy this file to change some. {MADE_BY}.\n"
    for node, models in nodes.items():
        text += f"\n/**/{node}:\n  ros__parameters:\n"
        for name, default, description in _rows(models):
            text += f"    # {description.replace('→', '->')}\n    {name}: {json.dumps(default)}\n"
    return text


if __name__ == "__main__":
    for path, content in derived_files(Path(__file__).parents[2]).items():
        path.write_text(content, encoding="utf-8")
