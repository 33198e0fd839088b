"""The network's sizes."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class VisionConfig:
    """SigLIP.

    Attributes:
        stem: channels of convolutions ahead of the patch embedding; π0.5 has none. The first
            shrinks the image by four and each later one by two. `patch` is the total stride.
        camera_slots: if not 0, each of this many cameras adds a learned vector to its tokens.
    """

    width: int
    depth: int
    mlp: int
    heads: int
    patch: int = 14
    image_size: int = 224
    stem: tuple[int, ...] = ()
    camera_slots: int = 0

    @property
    def tokens(self) -> int:
        return (self.image_size // self.patch) ** 2


@dataclass(frozen=True)
class NetworkConfig:
    """Gemma and the action expert share `depth`, `heads`, `head_size` and one key-value head.

    Attributes:
        steps_per_token: how many of the chunk's steps share one expert token; 1 in π0.5.
        predicts_actions: the expert outputs the clean chunk, from which the velocity follows.
    """

    vision: VisionConfig
    width: int
    mlp: int
    expert_width: int
    expert_mlp: int
    depth: int
    heads: int
    head_size: int
    vocabulary: int
    max_text_tokens: int = 200
    action_dim: int = 32
    horizon: int = 50
    flow_steps: int = 10
    steps_per_token: int = 1
    predicts_actions: bool = False

    @property
    def departures(self) -> list[str]:
        """The options by which it is not the paper's architecture. Sizes do not count."""
        options = {
            "a convolutional stem": self.vision.stem,
            "camera embeddings": self.vision.camera_slots,
            "several steps a token": self.steps_per_token != 1,
            "clean-action prediction": self.predicts_actions,
        }
        return [name for name, used in options.items() if used]

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "NetworkConfig":
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""
        vision = VisionConfig(**fields["vision"] | {"stem": tuple(fields["vision"]["stem"])})
        return cls(vision, **{key: value for key, value in fields.items() if key != "vision"})


SIZES = {
    "full": NetworkConfig(
        VisionConfig(width=1152, depth=27, mlp=4304, heads=16),
        width=2048,
        mlp=16384,
        expert_width=1024,
        expert_mlp=4096,
        depth=18,
        heads=8,
        head_size=256,
        vocabulary=257_152,
    ),
    "nano": NetworkConfig(
        VisionConfig(width=128, depth=1, mlp=256, heads=4, patch=32, image_size=128, stem=(32, 48, 96), camera_slots=8),
        width=128,
        mlp=256,
        expert_width=128,
        expert_mlp=256,
        depth=4,
        heads=4,
        head_size=48,
        vocabulary=4096,  # training replaces this with the size of the dataset's vocabulary
        steps_per_token=5,
        predicts_actions=True,
    ),
}
