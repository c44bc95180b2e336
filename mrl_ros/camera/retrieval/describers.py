"""Chooses what turns an image into patch features, and records the choice in the map."""

from collections.abc import Mapping
from typing import Any, Protocol

from mrl_ros.camera.retrieval.backbone import DEFAULT_MODEL, Backbone
from mrl_ros.camera.retrieval.classical import DenseSift
from mrl_ros.camera.retrieval.own_model import OwnModel
from mrl_ros.errors import InputError
from mrl_ros.geometry import Array
from mrl_ros.stored import BuildOptions

# Maps hold these names. Whatever changes a describer's features needs a new one.
DINOV2, CLASSICAL, ONNX = "dinov2", "classical", "onnx"


class Describer(Protocol):
    @property
    def name(self) -> str | None: ...

    @property
    def digest(self) -> str | None: ...

    def patches(self, image: Array) -> Array:
        """Rows x columns x channels of float32."""


def chosen(options: BuildOptions, before: Mapping[str, Any] | None = None) -> tuple[Describer, dict[str, Any]]:
    """With the facts that `recorded` finds it by. `before` holds those of a map that is being added to."""
    model = options.models.get("descriptor")
    if options.method not in (None, "learned", CLASSICAL):
        raise InputError(f"Cameras have no method `{options.method}`. Choose learned or classical.")
    if options.method == CLASSICAL and model:
        raise InputError(f"The classical descriptor uses no model, yet {model} is given. Leave out one of the two.")
    kind = CLASSICAL if options.method == CLASSICAL else ONNX if str(model).lower().endswith(".onnx") else DINOV2
    if before is None:
        describer = recorded({"descriptor": kind, "model": model or DEFAULT_MODEL})
        return describer, {"descriptor": kind, "model": describer.name, "sha256": describer.digest}
    same = kind == before["descriptor"] or (not model and (kind, before["descriptor"]) == (DINOV2, ONNX))
    if (options.method or model) and not same:
        raise InputError(
            f"The map was built with another descriptor, {before['model'] or before['descriptor']}. "
            "Leave out the method and the model to go on with that one, or build a new map."
        )
    if model:
        checked = recorded({"descriptor": kind, "model": model})
        if checked.digest != before["sha256"]:
            raise InputError(
                f"The map was built with {before['model']}, whose weights are not those of {model}. "
                "Leave out the model to go on with that one, or build a new map."
            )
        return checked, dict(before)
    return recorded(before), dict(before)


def recorded(facts: Mapping[str, Any]) -> Describer:
    if facts["descriptor"] == DINOV2:
        return Backbone(facts["model"], facts.get("sha256"))
    if facts["descriptor"] == ONNX:
        return OwnModel(facts["model"], facts.get("sha256"))
    if facts["descriptor"] == CLASSICAL:
        return DenseSift()
    raise InputError(
        f"The map was built with the descriptor `{facts['descriptor']}`, which this release does not have. "
        "Update mrl_ros, or build the map again."
    )
