"""Runs the network on PyTorch: eagerly on a CPU, as CUDA graphs on a GPU."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from pi05_ros.engines.graphs import GraphRunner, Pass
from pi05_ros.model.flow import make_schedule, sample_actions
from pi05_ros.model.network import Cache, Network
from pi05_ros.model.realtime import sample_guided, sample_pinned

MAX_SUBTASK_TOKENS = 32
GRAPH_TEXT_BUCKET = 64
MAX_GAINS = {"guided": 10.0, "jacobian": 5.0}  # LeRobot's and the paper's


class TorchEngine:
    """Takes uint8 images (cameras, size, size, RGB), their camera slots and token ids, all on the host.

    Text is padded to a multiple of `text_bucket`, so that a few graphs serve every prompt.
    """

    name = "torch"

    def __init__(self, network: Network, text_bucket: int | None = None) -> None:
        self.network = network.eval().requires_grad_(False)
        self.config = network.config
        self.device = network.final_scale.device
        self._graphs = GraphRunner(self.device) if self.device.type == "cuda" else None
        self._text_bucket = text_bucket or (GRAPH_TEXT_BUCKET if self._graphs else 1)
        self._schedule = make_schedule(network, self.config.flow_steps)
        methods = ("plain", "guided", "jacobian", "pinned")
        self._action_passes: dict[str, Pass] = {method: partial(self._action_pass, method) for method in methods}

    def actions(
        self,
        images: np.ndarray,
        slots: Sequence[int],
        tokens: Sequence[int],
        noise: np.ndarray,
        previous: tuple[str, np.ndarray, np.ndarray] | None = None,
    ) -> np.ndarray:
        """The normalised (horizon, action_dim) chunk that `noise` flows to.

        `previous` is a method of real-time chunking, the chunk to continue and its weights, shaped like `noise`.
        """
        method, *arrays = previous or ("plain",)
        inputs = [*self._inputs(images, slots, tokens), *map(torch.from_numpy, (noise, *arrays))]
        if method == "jacobian":  # a backward pass runs eagerly, and needs ordinary tensors
            with torch.no_grad():
                (chunk,) = self._action_passes[method](*(tensor.to(self.device) for tensor in inputs))
        else:
            with torch.inference_mode():
                (chunk,) = self._run(self._action_passes[method], *inputs)
        return chunk.cpu().numpy()

    @torch.inference_mode()
    def write(self, images: np.ndarray, slots: Sequence[int], tokens: Sequence[int]) -> Iterator[int]:
        """Greedy tokens, up to `MAX_SUBTASK_TOKENS`. Each is computed when asked for; other calls may come between."""
        token, slot, *cache = self._run(self._prefill_pass, *self._inputs(images, slots, tokens))
        for _ in range(MAX_SUBTASK_TOKENS - 1):
            yield int(token)
            token, slot, *cache = self._run(self._decode_pass, token, slot, *cache)
        yield int(token)

    def warm_up(self, action_cameras: int, subtask_cameras: int, methods: Sequence[str] = ("guided",)) -> None:
        """Runs every shape that these camera counts can give, so that no later call captures a graph."""
        size, longest = self.config.vision.image_size, self.config.max_text_tokens
        noise = np.zeros((self.config.horizon, self.config.action_dim), np.float32)
        images = np.zeros((max(action_cameras, subtask_cameras), size, size, 3), np.uint8)
        for length in range(1, longest + 1, self._text_bucket) if self._text_bucket > 1 else [1]:
            for previous in (None, *((method, noise, noise) for method in methods)):
                self.actions(images[:action_cameras], range(action_cameras), [0] * length, noise, previous)
            if subtask_cameras:
                tokens = self.write(images[:subtask_cameras], range(subtask_cameras), [0] * length)
                next(tokens), next(tokens)

    def _run(self, function: Pass, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self._graphs(function, *inputs) if self._graphs else function(*inputs)

    def _inputs(self, images: np.ndarray, slots: Sequence[int], tokens: Sequence[int]) -> list[Tensor]:
        length = len(tokens) + -len(tokens) % self._text_bucket
        padded = np.zeros((1, length), np.int64)
        padded[0, : len(tokens)] = tokens
        valid = np.arange(length)[None] < len(tokens)
        return [torch.from_numpy(array) for array in (images, np.array(slots, np.int64), padded, valid)]

    def _prefix(
        self, images: Tensor, slots: Tensor, tokens: Tensor, valid: Tensor, finish: bool
    ) -> tuple[Tensor, Cache]:
        image_tokens = self.network.vision(images / 127.5 - 1, slots).flatten(0, 1)[None]
        return self.network.prefix(image_tokens, tokens, valid, finish=finish)

    def _action_pass(
        self,
        method: str,
        images: Tensor,
        slots: Tensor,
        tokens: Tensor,
        valid: Tensor,
        noise: Tensor,
        *previous: Tensor,
    ) -> tuple[Tensor]:
        _, cache = self._prefix(images, slots, tokens, valid, finish=False)
        flow = (self.network, cache, noise[None], self._schedule)
        if method == "plain":
            return (sample_actions(*flow)[0],)
        targets, weights = previous
        if method == "pinned":
            return (sample_pinned(*flow, targets, weights[:, :1] > 0)[0],)
        return (sample_guided(*flow, targets, weights, MAX_GAINS[method], jacobian=method == "jacobian")[0],)

    def _prefill_pass(self, images: Tensor, slots: Tensor, tokens: Tensor, valid: Tensor) -> tuple[Tensor, ...]:
        hidden, cache = self._prefix(images, slots, tokens, valid, finish=True)
        length = cache.valid.sum(1)
        token = self.network.logits(hidden[0].index_select(0, length - 1)).argmax(-1)
        # New tokens overwrite the padding.
        return (token, length, *cache.padded(hidden.shape[1] + MAX_SUBTASK_TOKENS))

    def _decode_pass(self, token: Tensor, slot: Tensor, *cache: Tensor) -> tuple[Tensor, ...]:
        return (self.network.decode(token, Cache(*cache), slot).argmax(-1), slot + 1, *cache)
