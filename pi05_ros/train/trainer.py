"""The training loop."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save
from tqdm import tqdm

from pi05_ros.data.reader import Frames
from pi05_ros.engines.devices import has_bfloat16
from pi05_ros.errors import Pi05Error
from pi05_ros.files import write_atomically
from pi05_ros.model.config import SIZES
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.formats.own import save_own
from pi05_ros.policy.sources import open_checkpoint
from pi05_ros.policy.tokenizers import WordTokenizer
from pi05_ros.train.batches import Batches
from pi05_ros.train.objective import Objective
from pi05_ros.train.optimiser import Optimiser
from pi05_ros.train.recipe import Recipe
from pi05_ros.train.setup import describe, fresh_network

STATE_FILE = "training_state.safetensors"
_SHORTEST_COMPILED_RUN = 1000  # steps; a shorter run would not win back the compiler's minutes


def train(
    datasets: Sequence[Path], size: str, steps: int, out: Path, recipe: Recipe, device: str, init: Path | None = None
) -> None:
    """Leaves a checkpoint in `out`. Run again with the same arguments, it resumes from its last save."""
    settings = recipe.model_dump(exclude={"save_every", "compile"}) | {"size": size, "steps": steps}
    settings |= {"datasets": [str(path.resolve()) for path in datasets], "init": init and str(init.resolve())}
    run = json.dumps(settings, sort_keys=True)
    first_step = _saved_step(out, run)
    frames = Frames(datasets)
    checkpoint = describe(frames, SIZES[size], recipe, out)
    if init:
        checkpoint = _continuing(open_checkpoint(init), checkpoint)
    tokenizer = checkpoint.tokenizer
    if not isinstance(tokenizer, WordTokenizer):
        raise Pi05Error(f"{init} has no word vocabulary, which training needs")

    torch.manual_seed(recipe.seed)
    network = fresh_network(checkpoint.network, tokenizer.first_state_token)
    objective = Objective(
        network,
        recipe,
        len(checkpoint.spec.action_cameras),
        box_labels=len(frames.features["boxes"]["info"]["labels"]) if "boxes" in frames.arrays else 0,
        goal_width=frames.arrays["goal"].shape[1] if "goal" in frames.arrays else 0,
    ).to(device)
    optimiser = Optimiser(objective, recipe, steps)
    if first_step:
        objective.load_state_dict(_stored(out, "model."))
        optimiser.restore(_stored(out, "optimiser."))
    elif init and (init / STATE_FILE).is_file():
        objective.load_state_dict(_stored(init, "model."))
    elif init:
        network.load_state_dict(open_checkpoint(init).load_network(torch.float32, device).state_dict())

    batches = Batches(frames, checkpoint, tokenizer, recipe)
    compiled = recipe.compile and steps >= _SHORTEST_COMPILED_RUN and shutil.which("g++")
    losses_of = (
        torch.compile(objective, dynamic=False, options={"cpp.use_decompose_tanh": True}) if compiled else objective
    )
    means: dict[str, float] = {}
    progress = tqdm(range(first_step, steps), initial=first_step, total=steps, unit="step", mininterval=2)
    for step in progress:
        with torch.autocast(torch.device(device).type, torch.bfloat16, enabled=has_bfloat16(device)):
            losses = losses_of({key: tensor.to(device) for key, tensor in batches[step].items()})
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            raise Pi05Error(f"the loss is not finite at step {step}; lower the recipe's learning_rate")
        total.backward()
        assert network.embedding.weight.grad is not None
        network.embedding.weight.grad[tokenizer.first_state_token :] = 0  # state tokens stay smooth
        optimiser.step(step)
        means = {name: 0.98 * means.get(name, loss.item()) + 0.02 * loss.item() for name, loss in losses.items()}
        progress.set_postfix(means, refresh=False)
        if (step + 1) % recipe.save_every == 0 or step + 1 == steps:
            state = {f"model.{name}": tensor for name, tensor in objective.state_dict().items()}
            state |= {f"optimiser.{name}": tensor for name, tensor in optimiser.tensors().items()}
            write_atomically(out / STATE_FILE, save(state, {"run": run, "step": str(step + 1)}))
            save_own(checkpoint, network)
    save_own(checkpoint, network)  # a run that was killed between its two last writes has no steps left


def _saved_step(out: Path, run: str) -> int:
    """How far this same run has come in `out`. Anything else there is left untouched."""
    if not (out / STATE_FILE).is_file():
        if out.exists() and (not out.is_dir() or any(path.suffix != ".partial" for path in out.iterdir())):
            raise Pi05Error(f"{out} already exists, and holds no run to resume")
        return 0
    with safe_open(out / STATE_FILE, "pt") as file:
        saved = file.metadata()
    before, now = json.loads(saved["run"]), json.loads(run)
    if changed := [key for key in now if before.get(key) != now[key]]:
        key = changed[0]
        raise Pi05Error(f"{out} holds a run whose {key} is {before.get(key)}, not {now[key]}; choose another folder")
    return int(saved["step"])


def _stored(folder: Path, prefix: str) -> dict[str, torch.Tensor]:
    tensors = load_file(folder / STATE_FILE)
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def _continuing(start: Checkpoint, fresh: Checkpoint) -> Checkpoint:
    """`start`, with its own statistics and vocabulary, if it fits the data that `fresh` describes."""
    for key in ("robot", "rate_hz", "cameras", "state_names", "action_names"):
        if (ours := getattr(start.spec, key)) != (theirs := getattr(fresh.spec, key)):
            raise Pi05Error(f"{start.folder} has {key} {ours}, but the dataset has {theirs}")
    return replace(start, folder=fresh.folder, spec=replace(start.spec, max_pinned_steps=fresh.spec.max_pinned_steps))
