"""Runs the exported stages on ONNX Runtime, with torch's tensors bound as their inputs and outputs."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from torch import Tensor

from pi05_ros.engines.devices import is_narrow
from pi05_ros.engines.onnx.folder import cached_graphs
from pi05_ros.errors import Pi05Error
from pi05_ros.model.network import Cache, Network

_TYPES = {torch.float32: np.float32, torch.int64: np.int64, torch.bool: np.bool_}


class OnnxStages:
    """`network` holds float32 weights on the host.

    A graph copies its constants, and so can repack them. That pays for a narrow network, and TensorRT needs it.
    Otherwise the weights are bound as inputs, so that all four graphs read one copy.
    """

    def __init__(self, network: Network, provider: str, device: torch.device) -> None:
        self.config = network.config
        constant = is_narrow(self.config) or provider == "TensorrtExecutionProvider"
        weights = {name: it.detach().to("cpu" if constant else device) for name, it in network.named_parameters()}
        # A second thread makes a narrow network no faster, and its worst passes three times slower.
        folder, threads = cached_graphs(self.config), 1 if is_narrow(self.config) else torch.get_num_threads()
        self._vision, self._prefix, self._decode, self._flow_step = (
            _Graph(folder / f"{name}.onnx", weights, constant, provider, device, threads)
            for name in ("vision", "prefix", "decode", "flow_step")
        )

    def see(self, images: Tensor, slots: Tensor) -> Tensor:
        shape = (1, len(images) * self.config.vision.tokens, self.config.width)
        return self._vision([images.float(), slots], [images.new_empty(shape, dtype=torch.float32)])[0]

    def read(self, image_tokens: Tensor, tokens: Tensor, valid: Tensor) -> Cache:
        slots = image_tokens.shape[1] + tokens.shape[1]
        outputs = [*self._layers(image_tokens, slots), valid.new_empty(1, slots)]
        return Cache(*self._prefix([image_tokens, tokens, valid], outputs))

    def decode(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Tensor, Tensor]:
        outputs = [
            cache.keys.new_empty(*tokens.shape, self.config.vocabulary),
            *self._layers(cache.keys, tokens.shape[1]),
        ]
        logits, keys, values = self._decode([tokens, *cache], outputs)
        return logits, keys, values

    def expert_context(self, cache: Cache) -> Cache:
        return cache

    def flow_step(self, noisy: Tensor, time: Tensor, modulation: Tensor, context: Cache) -> Tensor:
        per_token = modulation.expand(-1, -1, -1, self.config.horizon // self.config.steps_per_token, -1)
        return self._flow_step([noisy, time, per_token, *context], [noisy.new_empty(noisy.shape)])[0]

    def _layers(self, like: Tensor, slots: int) -> list[Tensor]:
        return [like.new_empty(self.config.depth, 1, slots, self.config.head_size) for _ in ("keys", "values")]


class _Graph:
    def __init__(
        self, path: Path, weights: dict[str, Tensor], constant: bool, provider: str, device: torch.device, threads: int
    ) -> None:
        self._device, self._index = device, 0 if device.type == "cpu" else torch.empty(0, device=device).device.index
        model, options = onnx.load(path, load_external_data=False), onnxruntime.SessionOptions()
        graph = model.graph
        self._inputs, self._outputs = ([value.name for value in side] for side in (graph.input, graph.output))
        stored = [tensor for tensor in graph.initializer if tensor.external_data]
        self._bound = {} if constant else {tensor.name: weights[tensor.name] for tensor in stored}
        if constant:
            self._constants = [onnxruntime.OrtValue.ortvalue_from_numpy(weights[it.name].numpy()) for it in stored]
            options.add_external_initializers([tensor.name for tensor in stored], self._constants)
        else:
            for tensor in stored:
                graph.input.append(onnx.helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims))
                graph.initializer.remove(tensor)
        options.intra_op_num_threads, options.log_severity_level = threads, 3
        # An idle graph's spinning threads would take the cores from the one that runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        settings = {} if device.type == "cpu" else {"device_id": self._index}
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, [(provider, settings)], enable_fallback=False
        )
        if provider not in self._session.get_providers():
            raise Pi05Error(f"ONNX Runtime could not start its {provider}")

    def __call__(self, inputs: list[Tensor], outputs: list[Tensor]) -> list[Tensor]:
        """Fills `outputs`, and returns them."""
        binding, inputs = self._session.io_binding(), [tensor.contiguous() for tensor in inputs]
        for name, tensor in (*zip(self._inputs, inputs, strict=True), *self._bound.items()):
            binding.bind_input(name, *self._memory(tensor))
        for name, tensor in zip(self._outputs, outputs, strict=True):
            binding.bind_output(name, *self._memory(tensor))
        if self._device.type == "cuda":
            torch.cuda.current_stream(self._device).synchronize()  # the runtime has a stream of its own
        self._session.run_with_iobinding(binding)
        return outputs

    def _memory(self, tensor: Tensor) -> tuple[Any, ...]:
        return self._device.type, self._index, _TYPES[tensor.dtype], tensor.shape, tensor.data_ptr()
