"""Traces the four stages into ONNX graphs. They hold no weights, but point into one file that they all share."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx_ir as ir
import torch
from onnxscript import opset23, optimizer
from torch import Tensor, nn
from tqdm import tqdm

from pi05_ros.files import write_atomically
from pi05_ros.model.attention import MASKED
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Cache, Network
from pi05_ros.model.weights import empty_network

op: Any = opset23

WEIGHTS_FILE = "weights.data"
_ALIGNMENT = 4096  # bytes, so that a runtime can map each tensor


class _Stage(nn.Module):
    def __init__(self, network: Network, function: Callable[..., Any]) -> None:
        super().__init__()
        self.network, self._function = network, function

    def forward(self, inputs: tuple[Tensor, ...]) -> Any:
        return self._function(self.network, *inputs)


def export_graphs(config: NetworkConfig, folder: Path) -> None:
    """Writes `vision.onnx`, `prefix.onnx`, `decode.onnx` and `flow_step.onnx`."""
    network = empty_network(config).eval().requires_grad_(False)
    places = _layout(network)
    for name, (function, inputs, outputs) in tqdm(_stages(config).items(), "exporting to ONNX", disable=None):
        model = _trace(_Stage(network, function), inputs, outputs)
        weights = [
            value for value in model.graph.initializers.values() if value.name.removeprefix("network.") in places
        ]
        for value in weights:
            value.name, value.const_value = value.name.removeprefix("network."), None  # so that none is folded in
        optimizer.fold_constants(model)
        optimizer.remove_unused_nodes(model)
        for value in weights:
            place = places[value.name]
            value.const_value = ir.ExternalTensor(WEIGHTS_FILE, *place, value.dtype, shape=value.shape, name=value.name)
        for node in model.graph:
            node.metadata_props.clear()  # stack traces, with this machine's paths
        write_atomically(folder / f"{name}.onnx", ir.to_proto(model).SerializeToString())


def export_weights(network: Network, folder: Path) -> None:
    with (folder / WEIGHTS_FILE).open("wb") as file:
        for name, (offset, _) in tqdm(_layout(network).items(), "writing weights", disable=None):
            file.seek(offset)
            file.write(network.get_parameter(name).detach().float().numpy().data)


def _layout(network: Network) -> dict[str, tuple[int, int]]:
    """Each tensor's offset and length in the weights file."""
    places, offset = {}, 0
    for name, parameter in network.named_parameters():
        places[name] = (offset, length := 4 * parameter.numel())
        offset += length + -length % _ALIGNMENT
    return places


def _stages(config: NetworkConfig) -> dict[str, tuple[Callable[..., Any], dict[str, Any], list[str]]]:
    """Each graph's function, its inputs' types and shapes, and its outputs. A name in a shape is a free size."""
    side, steps = config.vision.image_size, config.horizon // config.steps_per_token
    layers = (torch.float32, (config.depth, 1, "slots", config.head_size))
    cache = {"keys": layers, "values": layers, "valid": (torch.bool, (1, "slots"))}
    return {
        "vision": (
            Network.see,
            {"images": (torch.float32, ("cameras", side, side, 3)), "slots": (torch.int64, ("cameras",))},
            ["image_tokens"],
        ),
        "prefix": (
            lambda network, *inputs: tuple(network.read(*inputs)),
            {
                "image_tokens": (torch.float32, (1, "patches", config.width)),
                "tokens": (torch.int64, (1, "text")),
                "text_valid": (torch.bool, (1, "text")),
            },
            list(cache),
        ),
        "decode": (
            lambda network, tokens, *past: network.decode(tokens, Cache(*past)),
            {"tokens": (torch.int64, (1, "count"))} | cache,
            ["logits", "new_keys", "new_values"],
        ),
        "flow_step": (
            lambda network, *inputs: network.flow_step(*inputs[:3], network.expert_context(Cache(*inputs[3:]))),
            {
                "noisy": (torch.float32, (1, config.horizon, config.action_dim)),
                "time": (torch.float32, (1, 1)),
                "modulation": (torch.float32, (2 * config.depth + 1, 3, 1, steps, config.expert_width)),
            }
            | cache,
            ["velocity"],
        ),
    }


def _trace(stage: _Stage, inputs: dict[str, Any], outputs: list[str]) -> Any:
    examples, free = [], []
    for dtype, shape in inputs.values():
        sizes = [len(size) if isinstance(size, str) else size for size in shape]  # any size above one will do
        examples.append(torch.empty(sizes, dtype=dtype, device="meta"))
        free.append({axis: size for axis, size in enumerate(shape) if isinstance(size, str)})
    aten = torch.ops.aten
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            stage.eval(),
            (tuple(examples),),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=(tuple(free),),
            opset_version=op.version,
            custom_translation_table={
                aten.linear.default: _linear,
                aten.scaled_dot_product_attention.default: _attention,
            },
            optimize=False,
            verbose=False,
        )
    assert program is not None
    return program.model


def _linear(x: Any, weight: Any, bias: Any = None) -> Any:
    """As one Gemm. The exporter's own form transposes the weight, which a runtime then copies."""
    rows = op.Gemm(op.Flatten(x, axis=len(x.shape) - 1), weight, bias, transB=1)
    return op.Reshape(
        rows, op.Constant(value_ints=[*(n if isinstance(n, int) else -1 for n in x.shape[:-1]), weight.shape[0]])
    )


def _attention(query: Any, key: Any, value: Any, attn_mask: Any = None) -> Any:
    """As plain products, since ONNX Runtime's own attention refuses a mask that is the same for every query."""
    scaled = op.Mul(query, op.Constant(value_float=query.shape[-1] ** -0.5))
    logits = op.MatMul(scaled, op.Transpose(key, perm=[0, 1, 3, 2]))
    if attn_mask is not None:
        logits = op.Add(logits, op.Where(attn_mask, op.Constant(value_float=0.0), op.Constant(value_float=MASKED)))
    return op.MatMul(op.Softmax(logits, axis=-1), value)
