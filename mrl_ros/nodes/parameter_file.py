"""ROS parameter files, read without ROS.

rcl would pass over a stock `amcl:` block inside a namespace, and can let a file beat a later `-p`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from mrl_ros.errors import InputError
from mrl_ros.files import expanded, read_yaml

Blocks: TypeAlias = dict[str, dict[str, Any]]  # values as text, by dotted name, by the pattern of their node's name
STAND_INS = {"mcl": ("pose_graph", "amcl"), "amcl": ("mcl",), "pose_graph": ("mcl",)}  # whose blocks it also reads


def read_blocks(path: str | Path) -> Blocks:
    blocks: Blocks = {}
    for keys, value in _leaves(read_yaml(expanded(path), last_wins=True)):
        if "ros__parameters" in keys[1:-1]:
            split = keys.index("ros__parameters")
            node = re.sub("/+", "/", "/".join(keys[:split]))
            blocks.setdefault(node, {})[".".join(keys[split + 1 :])] = value
    if not blocks:
        raise InputError(f"{path} holds no parameters. Put them under `mcl:` and then `ros__parameters:`.")
    return blocks


def values_for(node: str, files: Sequence[Blocks]) -> dict[str, Any]:
    """For a node's full name. A later file wins, and within a file a block that names the node wins over a wildcard."""
    namespace, _, name = node.rpartition("/")
    values: dict[str, Any] = {}
    for blocks in files:
        for own_name in ("*", *STAND_INS.get(name, ()), name):
            for pattern, block in blocks.items():
                if pattern.endswith(own_name) and _matches(pattern, f"{namespace}/{own_name}"):
                    values |= block
    return values


def _matches(pattern: str, node: str) -> bool:
    """A pattern with no leading slash holds in any namespace, as it does under Nav2's launch files."""
    parts = pattern.split("/")[1:] if pattern.startswith("/") else ["**", *pattern.split("/")]
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    return bool(re.fullmatch("".join(wildcards.get(part, f"/{re.escape(part)}") for part in parts), node))


def _leaves(tree: object, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(tree, Mapping):
        for key, value in tree.items():
            yield from _leaves(value, (*keys, key))
    else:
        yield keys, tree
