"""Replays a function of tensors as a CUDA graph."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor

Pass = Callable[..., tuple[Tensor, ...]]


class GraphRunner:
    """Captures one graph for each function and set of input shapes. The graphs share their memory."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._pool = torch.cuda.graph_pool_handle()
        self._graphs: dict[tuple[object, ...], tuple[torch.cuda.CUDAGraph, list[Tensor], tuple[Tensor, ...]]] = {}
        self._lock = threading.Lock()

    def __call__(self, function: Pass, *inputs: Tensor) -> tuple[Tensor, ...]:
        key = (function, *((tensor.shape, tensor.dtype) for tensor in inputs))
        with self._lock, torch.cuda.device(self._device):
            if key not in self._graphs:
                self._graphs[key] = self._capture(function, inputs)
            graph, buffers, outputs = self._graphs[key]
            for buffer, tensor in zip(buffers, inputs, strict=True):
                buffer.copy_(tensor, non_blocking=True)
            graph.replay()
            # Another graph may reuse the outputs' memory.
            return tuple(output.clone() for output in outputs)

    def _capture(
        self, function: Pass, inputs: tuple[Tensor, ...]
    ) -> tuple[torch.cuda.CUDAGraph, list[Tensor], tuple[Tensor, ...]]:
        buffers = [tensor.to(self._device, copy=True) for tensor in inputs]
        # Libraries allocate and tune on first use, which capture forbids.
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(2):
                function(*buffers)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, pool=self._pool):
            outputs = function(*buffers)
        return graph, buffers, outputs
