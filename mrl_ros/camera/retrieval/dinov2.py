"""DINOv2 in torch. Run as `python -m ... FOLDER OUT.onnx`, it converts a model to 8-bit ONNX."""

import json
import math
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from safetensors.torch import load_file
from torch import Tensor, nn

from mrl_ros.camera.retrieval.backbone import CONFIG, PATCH, WEIGHTS

DEPTH_USED = 5 / 6  # the last blocks tell what a thing is, and forget which one it is


class Dinov2(nn.Module):
    """From a standardized image, height x width x 3, to features, rows x columns x channels."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        config, weights = json.loads((folder / CONFIG).read_bytes()), load_file(folder / WEIGHTS)
        if config.get("model_type") != "dinov2" or config["use_swiglu_ffn"] or config["patch_size"] != PATCH:
            raise ValueError("it is not DINOv2 small, base or large")
        weights = {name: tensor.float() for name, tensor in weights.items()}
        projection = "embeddings.patch_embeddings.projection"
        self.embed = _linear(
            weights[f"{projection}.weight"].permute(0, 2, 3, 1).flatten(1), weights[f"{projection}.bias"]
        )
        positions = weights["embeddings.position_embeddings"]
        side = math.isqrt(positions.shape[1] - 1)
        self.class_token = nn.Parameter(weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Parameter(positions[:, 1:].reshape(1, side, side, -1).permute(0, 3, 1, 2).contiguous())
        depth = int(config["num_hidden_layers"] * DEPTH_USED)
        blocks = [Block(_under(weights, f"encoder.layer.{index}"), config) for index in range(depth + 1)]
        self.blocks, self.norm = nn.Sequential(*blocks[:-1]), blocks[-1].before_attention

    def forward(self, image: Tensor) -> Tensor:
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        patches = image.reshape(rows, PATCH, columns, PATCH * 3).transpose(1, 2).reshape(1, -1, PATCH * PATCH * 3)
        positions = nn.functional.interpolate(self.positions, (rows, columns), mode="bilinear")
        tokens = torch.cat([self.class_token, self.embed(patches) + positions.flatten(2).transpose(1, 2)], dim=1)
        features: Tensor = self.norm(self.blocks(tokens))
        return features[0, 1:].reshape(rows, columns, -1)


class Block(nn.Module):
    """Constant factors are folded into the weights beside them, which saves passes over the tokens."""

    def __init__(self, weights: Mapping[str, Tensor], config: Mapping[str, float]) -> None:
        super().__init__()
        self.heads, self.width = int(config["num_attention_heads"]), int(config["hidden_size"])

        def scaled(name: str, factor: Tensor | float = 1.0) -> tuple[Tensor, Tensor]:
            return (weights[f"{name}.weight"].T * factor).T, weights[f"{name}.bias"] * factor

        def norm(name: str) -> nn.LayerNorm:
            layer = nn.LayerNorm(self.width, config["layer_norm_eps"])
            layer.load_state_dict(_under(weights, name))
            return layer

        query = scaled("attention.attention.query", (self.width / self.heads) ** -0.5)
        parts = zip(query, scaled("attention.attention.key"), scaled("attention.attention.value"), strict=True)
        self.before_attention, self.before_mlp = norm("norm1"), norm("norm2")
        self.query_key_value = _linear(*map(torch.cat, parts))
        self.merge = _linear(*scaled("attention.output.dense", weights["layer_scale1.lambda1"]))
        self.expand = _linear(*scaled("mlp.fc1"))
        self.contract = _linear(*scaled("mlp.fc2", weights["layer_scale2.lambda1"]))

    def forward(self, tokens: Tensor) -> Tensor:
        mixed = self.query_key_value(self.before_attention(tokens))
        query, key, value = (
            mixed.reshape(-1, 3 * self.heads, self.width // self.heads).transpose(0, 1).split(self.heads)
        )
        attended = (query @ key.transpose(1, 2)).softmax(dim=-1) @ value
        tokens = tokens + self.merge(attended.transpose(0, 1).reshape(1, -1, self.width))
        change: Tensor = self.contract(nn.functional.gelu(self.expand(self.before_mlp(tokens))))
        return tokens + change


def convert(folder: Path, target: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        exact = Path(scratch) / "exact.onnx"
        torch.onnx.export(
            Dinov2(folder).eval(),
            (torch.zeros(2 * PATCH, 3 * PATCH, 3),),
            exact,
            input_names=["image"],
            dynamic_axes={"image": {0: "height", 1: "width"}},
            opset_version=17,
            dynamo=False,
        )
        # Seven bits a weight cannot overflow on a processor without VNNI, so all machines compute the same features.
        quantize_dynamic(exact, target, ["MatMul"], per_channel=True, reduce_range=True, weight_type=QuantType.QInt8)


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight, layer.bias = nn.Parameter(weight.contiguous()), nn.Parameter(bias)
    return layer


def _under(weights: Mapping[str, Tensor], prefix: str) -> dict[str, Tensor]:
    return {name[len(prefix) + 1 :]: tensor for name, tensor in weights.items() if name.startswith(f"{prefix}.")}


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
