"""Runs a network's stages in order: eagerly, or as CUDA graphs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from pi05_ros.engines.graphs import GraphRunner, Pass
from pi05_ros.errors import Pi05Error
from pi05_ros.model.flow import make_schedule, sample_actions
from pi05_ros.model.network import Cache, Network
from pi05_ros.model.realtime import sample_guided, sample_pinned
from pi05_ros.model.stages import Stages

MAX_SUBTASK_TOKENS = 32
GPU_TEXT_BUCKET = 64
MAX_GAINS = {"guided": 10.0, "jacobian": 5.0}  # LeRobot's and the paper's

Previous = tuple[str, np.ndarray, np.ndarray]


class Engine:
    """Takes images (cameras, size, size, RGB) in 0..255, their camera slots and token ids, all on the host.

    Args:
        network: the weights, on plain operations.
        name, stages: what runs them, if not `network` itself.
        device: where `stages` take their tensors, if not where the weights are.
        graphs: whether to capture CUDA graphs.
        text_bucket: text is padded to a multiple of this, so that a few shapes serve every prompt.

    Attributes:
        warning: why this engine runs in place of a faster one.
        allows_jacobian: whether `network` may serve the one method that needs a backward pass.
    """

    def __init__(
        self,
        network: Network,
        name: str = "torch",
        stages: Stages | None = None,
        *,
        device: str | None = None,
        graphs: bool = False,
        text_bucket: int | None = None,
    ) -> None:
        self.network, self.config = network.eval().requires_grad_(False), network.config
        self.name, self.stages = name, stages or network
        self.warning, self.allows_jacobian = "", True
        self.device = torch.device(device or network.final_scale.device)
        self._graphs = GraphRunner(self.device) if graphs else None
        self._text_bucket = text_bucket or (1 if self.device.type == "cpu" else GPU_TEXT_BUCKET)
        self._schedule = make_schedule(network, self.config.flow_steps).to(self.device)
        self._action_passes = {method: partial(self._action_pass, method) for method in ("plain", "guided", "pinned")}

    def actions(
        self,
        images: np.ndarray,
        slots: Sequence[int],
        tokens: Sequence[int],
        noise: np.ndarray,
        previous: Previous | None = None,
    ) -> np.ndarray:
        """The normalised (horizon, action_dim) chunk that `noise` flows to.

        `previous` is a method of real-time chunking, the chunk to continue and its weights, shaped like `noise`.
        """
        method, *arrays = previous or ("plain",)
        inputs = _tensors(images, np.array(slots, np.int64), *self._text(tokens), noise, *arrays)
        if method != "jacobian":
            with torch.inference_mode():
                (chunk,) = self._run(self._action_passes[method], *inputs)
        elif self.allows_jacobian:  # a backward pass runs eagerly, and needs ordinary tensors
            with torch.no_grad():
                (chunk,) = self._action_pass(method, *(tensor.to(self.device) for tensor in inputs))
        else:
            raise Pi05Error(f"jacobian guidance runs only on the engine torch, not on {self.name}")
        return chunk.cpu().numpy()

    @torch.inference_mode()
    def write(
        self, images: np.ndarray, slots: Sequence[int], tokens: Sequence[int], draft: Sequence[int] = ()
    ) -> Iterator[list[int]]:
        """Greedy tokens, up to `MAX_SUBTASK_TOKENS`. Each yield is the new ones of one pass, and may be empty.

        Other calls may come between. `draft` is a guess at the answer. It changes nothing but the speed: one
        pass checks all of it, and as much as was right is kept.
        """
        (image_tokens,) = self._run(self._vision_pass, *_tensors(images, np.array(slots, np.int64)))
        self._finish()
        yield []
        cache = self._run(self._prefix_pass, image_tokens, *_tensors(*self._text(tokens)))
        self._finish()
        yield []
        # The prompt's last token is decoded again, which spares the prefix its last layer.
        length, written = image_tokens.shape[1] + len(tokens) - 1, 0
        fed = [tokens[-1], *draft[: MAX_SUBTASK_TOKENS - 1]]
        while written < MAX_SUBTASK_TOKENS:
            padding = [0] * (MAX_SUBTASK_TOKENS - len(fed)) if len(fed) > 1 and self._text_bucket > 1 else []
            step = _tensors(np.array([fed + padding], np.int64), np.array([length], np.int64))
            best, *rest = self._run(self._decode_pass, *step, *cache)
            following, cache = best.tolist(), tuple(rest)
            right = next((index for index in range(1, len(fed)) if fed[index] != following[index - 1]), len(fed))
            yield following[:right]
            length, written, fed = length + right, written + right, [following[right - 1]]

    def warm_up(
        self,
        action_cameras: Iterable[int],
        subtask_cameras: Iterable[int],
        methods: Sequence[str] = ("guided",),
        pixels: DTypeLike = np.uint8,
    ) -> None:
        """Runs every shape that these camera counts can give, so that no later call compiles or captures."""
        size = self.config.vision.image_size
        noise = np.zeros((self.config.horizon, self.config.action_dim), np.float32)
        # With no buckets nothing depends on the shape, and one pass of each level touches all the weights.
        shaped = self._text_bucket > 1
        lengths = range(1, self.config.max_text_tokens + 1, self._text_bucket) if shaped else [1]

        def prompts(counts: Iterable[int]) -> Iterator[tuple[np.ndarray, range, list[int]]]:
            for count in sorted(counts)[: None if shaped else 1]:
                for length in lengths:
                    yield np.zeros((count, size, size, 3), pixels), range(count), [0] * length

        for inputs in prompts(action_cameras):
            for previous in (None, *((method, noise, noise) for method in methods if shaped or method == "jacobian")):
                self.actions(*inputs, noise, previous)
        for inputs in prompts(subtask_cameras):
            for _ in zip(range(4), self.write(*inputs, draft=[0]), strict=False):
                pass

    def _run(self, function: Pass, *inputs: Tensor) -> tuple[Tensor, ...]:
        if self._graphs:
            return self._graphs(function, *inputs)
        # Around another runtime torch does only scraps, and waking its threads for them stalls a pass by 10 ms.
        with nullcontext() if isinstance(self.stages, Network) else _one_thread():
            return function(*(tensor.to(self.device) for tensor in inputs))

    def _finish(self) -> None:
        """Waits for the GPU, so that an action pass never queues behind more than one of these."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def _text(self, tokens: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        length = len(tokens) + -len(tokens) % self._text_bucket
        padded = np.zeros((1, length), np.int64)
        padded[0, : len(tokens)] = tokens
        return padded, np.arange(length)[None] < len(tokens)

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
        stages = self.network if method == "jacobian" else self.stages
        flow = (stages, stages.read(stages.see(images, slots), tokens, valid), noise[None], self._schedule)
        if method == "plain":
            return (sample_actions(*flow)[0],)
        targets, weights = previous
        if method == "pinned":
            return (sample_pinned(*flow, targets, weights[:, :1] > 0)[0],)
        return (sample_guided(*flow, targets, weights, MAX_GAINS[method], jacobian=method == "jacobian")[0],)

    def _vision_pass(self, images: Tensor, slots: Tensor) -> tuple[Tensor]:
        return (self.stages.see(images, slots),)

    def _prefix_pass(self, image_tokens: Tensor, tokens: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        cache = self.stages.read(image_tokens, tokens, valid)
        return cache.padded(cache.valid.shape[1] + MAX_SUBTASK_TOKENS)[:2]

    def _decode_pass(self, tokens: Tensor, length: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        """Only the cache's first `length` slots count, so new tokens overwrite padding and wrong guesses."""
        slots = torch.arange(keys.shape[2], device=keys.device)
        logits, new_keys, new_values = self.stages.decode(tokens, Cache(keys, values, slots[None] < length))
        places = length + slots[: tokens.shape[1]]
        return logits[0].argmax(-1), keys.index_copy_(2, places, new_keys), values.index_copy_(2, places, new_values)


@contextmanager
def _one_thread() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _tensors(*arrays: np.ndarray) -> list[Tensor]:
    return [torch.from_numpy(array) for array in arrays]
