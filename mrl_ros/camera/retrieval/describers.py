"""Chooses what turns an image into patch features, and records the choice in the map."""

from collections.abc import Mapping
from typing import Any, Protocol

from mrl_ros.camera.retrieval.backbone import DEFAULT_MODEL, PATCHES, Backbone
from mrl_ros.camera.retrieval.classical import DenseSift
from mrl_ros.camera.retrieval.own_model import OwnModel
from mrl_ros.errors import InputError
from mrl_ros.geometry import Array
from mrl_ros.stored import BuildOptions

# Maps hold these names. Whatever changes a describer's features needs a new one.
DINOV2, CLASSICAL, ONNX = "dinov2", "classical", "onnx"


class Describer(Protocol):
    def patches(self, image: Array) -> Array:
        """Rows x columns x channels of float32."""


def chosen(options: BuildOptions, patches: int = PATCHES) -> tuple[Describer, dict[str, Any]]:
    """With the facts that `recorded` finds it by."""
    model = options.models.get("descriptor")
    if options.method == CLASSICAL:
        if model:
            raise InputError(f"The classical descriptor uses no model, yet {model} is given. Leave out one of them.")
        return DenseSift(), {"descriptor": CLASSICAL}
    if model and model.lower().endswith(".onnx"):
        own = OwnModel(model)
        return own, {"descriptor": ONNX, "model": own.name, "sha256": own.digest}
    backbone = Backbone(model or DEFAULT_MODEL, patches=patches)
    return backbone, {"descriptor": DINOV2, "model": backbone.name, "sha256": backbone.digest, "patches": patches}


def continued(options: BuildOptions, before: Mapping[str, Any]) -> tuple[Describer, dict[str, Any]]:
    """For more images in a map with the facts `before`. The options need not name its descriptor again."""
    if options.method != CLASSICAL and "descriptor" not in options.models:
        return recorded(before), dict(before)
    describer, facts = chosen(options, before.get("patches", PATCHES))
    if facts.get("sha256") != before.get("sha256"):
        old, new = (named.get("model", CLASSICAL) for named in (before, facts))
        raise InputError(
            f"The map was built with another descriptor or other weights ({old}) than those given ({new}). "
            "Leave out the method and the model to go on with the map's own, or build a new map."
        )
    return describer, facts


def recorded(facts: Mapping[str, Any]) -> Describer:
    if facts["descriptor"] == DINOV2:
        return Backbone(facts["model"], facts["sha256"], facts["patches"])
    if facts["descriptor"] == ONNX:
        return OwnModel(facts["model"], facts["sha256"])
    if facts["descriptor"] == CLASSICAL:
        return DenseSift()
    raise InputError(
        f"The map was built with the descriptor `{facts['descriptor']}`, which this release does not have. "
        "Update mrl_ros, or build the map again."
    )
