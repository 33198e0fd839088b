"""Run by a peer's Python, which need not have this package. Lists its peers, or times the one that is named.

Like ours, each runs on random weights, from 224-pixel images in host memory to actions in host memory.
"""

import json
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

Act = Callable[[np.ndarray, np.ndarray], np.ndarray]

PEERS = {"lerobot": ("lerobot default", "lerobot bfloat16", "lerobot bfloat16 compiled"), "openpi": ("openpi jax",)}
_SLOTS = 200  # both pad every prompt to this


def lerobot(name: str, case: dict[str, Any]) -> tuple[str, Act]:
    import torch
    from lerobot.configs.types import FeatureType, PolicyFeature
    from lerobot.policies.pi05 import PI05Config, PI05Policy

    cameras = [f"observation.images.{index}" for index in range(case["cameras"])]
    config = PI05Config(
        input_features=dict.fromkeys(cameras, PolicyFeature(FeatureType.VISUAL, (3, 224, 224))),
        chunk_size=case["horizon"],
        n_action_steps=case["horizon"],
        device=case["device"],
        compile_model="compiled" in name,
        **({"dtype": torch.bfloat16} if "bfloat16" in name else {}),
    )
    with torch.device(case["device"]):
        policy = PI05Policy(config).eval()

    def act(images: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        pixels = torch.from_numpy(images).to(config.device).permute(0, 3, 1, 2)[:, None] / 255
        text = torch.from_numpy(tokens).to(config.device)
        batch = {"observation.language.tokens": text, "observation.language.attention_mask": text > 0}
        with torch.inference_mode():
            return policy.predict_action_chunk(batch | dict(zip(cameras, pixels, strict=True))).cpu().numpy()

    return f"{version('lerobot')}, torch {torch.__version__}", act


def openpi(_: str, case: dict[str, Any]) -> tuple[str, Act]:
    import jax
    from flax import nnx
    from openpi.models.model import IMAGE_KEYS, Observation
    from openpi.models.pi0_config import Pi0Config
    from openpi.shared.nnx_utils import module_jit

    config = Pi0Config(pi05=True, action_horizon=case["horizon"])
    graph, shapes = nnx.split(nnx.eval_shape(config.create, jax.random.key(0)))
    pool = np.random.default_rng(0).normal(0, 0.02, 1_000_003).astype(jax.numpy.bfloat16)
    sample = module_jit(
        nnx.merge(graph, jax.tree.map(lambda x: jax.device_put(np.resize(pool, x.shape)), shapes)).sample_actions
    )

    def act(images: np.ndarray, tokens: np.ndarray) -> np.ndarray:
        """It always takes three views, and masks those that are absent."""
        fields = {
            "image": {key: images[None, index % len(images)] for index, key in enumerate(IMAGE_KEYS)},
            "image_mask": {key: np.array([index < len(images)]) for index, key in enumerate(IMAGE_KEYS)},
            "state": np.zeros((1, 32), np.float32),
            "tokenized_prompt": tokens.astype(np.int32),
            "tokenized_prompt_mask": tokens > 0,
        }
        return np.asarray(sample(jax.random.key(0), Observation.from_dict(jax.tree.map(jax.numpy.asarray, fields))))

    return f"jax {jax.__version__}", act


def main(words: list[str]) -> Any:
    if not words:
        found = [name for package, names in PEERS.items() if find_spec(package) for name in names]
        return found or sys.exit(f"{sys.executable} has neither of: {', '.join(PEERS)}")
    name, case, rng = words[0], json.loads(words[1]), np.random.default_rng(0)
    release, act = (lerobot if name in PEERS["lerobot"] else openpi)(name, case)
    warm, taken_s = 1 if case["device"] == "cpu" else 5, []  # on a GPU, graphs are captured over several calls
    for _ in range(warm + case["runs"]):
        images = rng.integers(256, size=(case["cameras"], 224, 224, 3), dtype=np.uint8)
        tokens = rng.integers(3, 250_000, (1, _SLOTS)) * (np.arange(_SLOTS) < case["text_tokens"])
        started_s = time.perf_counter()
        act(images, tokens)
        taken_s.append(time.perf_counter() - started_s)
    return {"version": release, "taken_s": taken_s[warm:]}


if __name__ == "__main__":
    print(json.dumps(main(sys.argv[1:])))
