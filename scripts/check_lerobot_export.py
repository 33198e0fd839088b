"""Checks that LeRobot itself loads an export of a checkpoint, and gives the checkpoint's actions.

    python scripts/check_lerobot_export.py CHECKPOINT EXPORT PYTHON

PYTHON is one that has `lerobot`, which knows only the full size. Both sides run in bfloat16 unless --float32 is given,
which needs 30 GB of memory.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

TASK = "Pick up the red cup"


def ours(checkpoint: str, dtype: str, case: Path) -> None:
    from pi05_ros import Observation, Policy

    policy, rng = Policy.load(checkpoint, engine="torch", device="cpu", dtype=dtype), np.random.default_rng(0)
    spec, noise = policy.spec, policy.noise(0)
    images = {name: rng.integers(256, size=(480, 640, 3), dtype=np.uint8) for name in spec.action_cameras}
    state = spec.state_range.unnormalise(rng.uniform(-1, 1, len(spec.state_names))).astype(np.float32)
    actions = policy.act(Observation(images, state), TASK, noise)
    pictures = {f"observation.images.{name}": image for name, image in images.items()}
    np.savez(case, state=state, noise=noise, actions=actions, span=spec.action_range.span(), **pictures)


def theirs(export: str, dtype: str, case: Path) -> None:
    import torch
    from lerobot.configs.policies import PreTrainedConfig
    from lerobot.policies.factory import make_pre_post_processors
    from lerobot.policies.pi05 import PI05Policy
    from transformers.initialization import no_init_weights

    arrays, config = np.load(case), PreTrainedConfig.from_pretrained(export)
    config.dtype = getattr(torch, dtype)
    with no_init_weights():  # drawing four billion numbers, only to replace them, takes minutes
        policy = PI05Policy.from_pretrained(export, config=config).eval()
    before, after = make_pre_post_processors(config, export)
    seen = {
        key: torch.from_numpy(arrays[key]).permute(2, 0, 1) / 255 for key in arrays if key.startswith("observation")
    }
    batch = before(seen | {"observation.state": torch.from_numpy(arrays["state"]), "task": TASK})
    with torch.inference_mode():
        actions = after(policy.predict_action_chunk(batch, noise=torch.from_numpy(arrays["noise"])[None]))[0].numpy()
    error = np.abs(actions - arrays["actions"]) / (arrays["span"] / 2)
    print(
        f"in normalised units, the actions differ by {np.sqrt((error**2).mean()):.2g} RMS and {error.max():.2g} at most"
    )
    sys.exit(int(not error.max() < (1e-3 if dtype == "float32" else 0.1)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("checkpoint", "export", "python"):
        parser.add_argument(name)
    parser.add_argument("--float32", action="store_true")
    parser.add_argument("--case", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    dtype = "float32" if arguments.float32 else "bfloat16"
    if arguments.case:
        return theirs(arguments.export, dtype, arguments.case)
    with tempfile.TemporaryDirectory() as folder:
        ours(arguments.checkpoint, dtype, case := Path(folder, "case.npz"))
        sys.exit(subprocess.run([arguments.python, *sys.argv, "--case", str(case)], check=False).returncode)


if __name__ == "__main__":
    main()
