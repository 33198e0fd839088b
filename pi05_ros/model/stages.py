"""What inference needs of a network."""

from typing import Any, Protocol

from torch import Tensor

from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Cache


class Stages(Protocol):
    """`Network` defines these. Anything that runs its exported graphs can stand in for it."""

    config: NetworkConfig

    def see(self, images: Tensor, slots: Tensor) -> Tensor: ...

    def read(self, image_tokens: Tensor, tokens: Tensor, valid: Tensor) -> Cache: ...

    def decode(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Tensor, Tensor]: ...

    def expert_context(self, cache: Cache) -> Any: ...

    def flow_step(self, noisy: Tensor, time: Tensor, modulation: Tensor, context: Any) -> Tensor: ...
