"""Settings from a ROS parameter file and from the command line, without ROS."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mrl_ros.errors import InputError
from mrl_ros.files import expanded, read_yaml
from mrl_ros.settings import InitialPose, MclSettings

NODE_NAMES = ("**", "*", "amcl", "mcl")  # whose blocks are read; later ones win
NAMES = {*MclSettings.model_fields, *(f"initial_pose.{name}" for name in InitialPose.model_fields)}


def load_settings(params_file: Path | None, overrides: Mapping[str, str]) -> MclSettings:
    """A file may hold names that mean nothing here, as a stock `amcl` block does. The overrides may not."""
    for name in overrides.keys() - NAMES:
        similar = get_close_matches(name, NAMES, 1)
        advice = f"Did you mean {similar[0]}?" if similar else "See docs/parameters.md."
        raise InputError(f"There is no parameter {name}. {advice}")
    values = {**(_read_block(params_file) if params_file else {}), **overrides}
    nested: dict[str, Any] = {}
    for name in sorted(values.keys() & NAMES, reverse=True):
        group, dot, member = name.partition(".")
        nested[group] = {**nested.get(group, {}), member: values[name]} if dot else values[name]
    try:
        return MclSettings.model_validate(nested)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        raise InputError(f"The parameter {name} cannot be {first['input']!r}. {first['msg']}.") from error


def _read_block(path: Path) -> dict[str, Any]:
    blocks: dict[str, dict[str, Any]] = {}
    for key, value in _flattened(read_yaml(expanded(path))):
        node, found, name = key.partition(".ros__parameters.")
        if found and _own_name(node) in NODE_NAMES:
            blocks.setdefault(node, {})[name] = value
    if not blocks:
        raise InputError(f"{path} has no parameters for `mcl` or `amcl`. Put them under `mcl: ros__parameters:`.")
    ordered = sorted(blocks, key=lambda node: NODE_NAMES.index(_own_name(node)))
    for first, second in pairwise(ordered):
        if _own_name(first) == _own_name(second) and blocks[first] != blocks[second]:
            raise InputError(f"{path} has different blocks for {first} and {second}. Give a file with one robot's.")
    return {name: value for node in ordered for name, value in blocks[node].items()}


def _own_name(node: str) -> str:
    """Without the namespace, which may be written with slashes or by nesting."""
    return node.replace(".", "/").rpartition("/")[2]


def _flattened(tree: object, prefix: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict):
        for key, value in tree.items():
            yield from _flattened(value, f"{prefix}.{key}" if prefix else key)
    else:
        yield prefix, tree
