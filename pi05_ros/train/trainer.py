"""A training run, from its settings to its checkpoint."""

import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

import torch

from pi05_ros.errors import Pi05Error
from pi05_ros.model.fast import Fast
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import WordTokenizer
from pi05_ros.train.batches import Batches
from pi05_ros.train.contract import describe, image_fit, sample
from pi05_ros.train.examples import Examples
from pi05_ros.train.learner import Learner, compute_dtype
from pi05_ros.train.lora import add_adapters
from pi05_ros.train.mixture import Mixture, Source, open_sources
from pi05_ros.train.objective import Objective
from pi05_ros.train.optimiser import rate_share
from pi05_ros.train.progress import Progress
from pi05_ros.train.recipe import ACTION_KINDS, Recipe
from pi05_ros.train.saving import LOGS, RunFolder, carry_heads, stored_fast
from pi05_ros.train.start import EXPERT, Start, first_network
from pi05_ros.train.team import Team

_SHORTEST_COMPILED_RUN = 1000  # steps; a shorter run would not win back the compiler's minutes
_FAST_CHUNKS = 1000  # of each robot, to fit the vocabulary on
_MAY_CHANGE = {"save_every", "compile", "accumulation", "gradient_checkpointing"}  # when a run is resumed


def train(start: Start, recipe: Recipe, steps: int, out: Path, team: Team) -> None:
    """Leaves a checkpoint in `out`. Run again with the same arguments, it resumes from its last save."""
    recipe = recipe.for_network(start.network)
    if recipe.lora_rank and not start.weights:
        raise Pi05Error("LoRA adapts a trained checkpoint, so it needs --init")
    if recipe.frozen_vision and not start.weights:
        raise Pi05Error("frozen_vision keeps a trained vision tower, so it needs --init")
    if not all(spans := recipe.stage_steps(steps)):
        raise Pi05Error(f"{steps} steps leave none for one of the recipe's {len(spans)} stages")
    folder = RunFolder(out, team)
    sources = open_sources(recipe, image_fit(start, recipe))
    folder.claim(_settings(start, recipe, steps, sources))
    mixtures = [Mixture(sources, stage, recipe) for stage in recipe.stages]
    checkpoint, specs = describe(start, mixtures, recipe, out)
    batches = Batches(Examples(checkpoint, specs, recipe), checkpoint.network, recipe, sources, team.rank, team.size)
    with closing(Progress(None if team.rank else out / LOGS, folder.step, steps)) as progress:
        fast = _fast(start, recipe, sources, specs, progress) if any(stage.fast for stage in recipe.stages) else None
        objective = _objective(start, checkpoint, recipe, len(batches.labels), team.device)
        compiled = recipe.compile and steps >= _SHORTEST_COMPILED_RUN and team.size == 1 and shutil.which("g++")
        learner = Learner(objective, recipe, team, bool(compiled))
        if folder.step:
            folder.restore(learner.optimiser)
        for stage, span, mixture in zip(recipe.stages, spans, mixtures, strict=True):
            if left := range(max(span.start, folder.step), span.stop):
                progress.say(f"steps {left.start + 1} to {left.stop}: {mixture}")
            coming = progress.timed(batches.ahead(left, mixture, fast if stage.fast else None))
            for passes, step in zip(coming, left, strict=True):
                rate = recipe.learning_rate * rate_share(step, span, steps, recipe.warm_up_steps)
                figures = learner.step(step, passes, stage.flow_weight or 0.0, rate)
                progress.note(step + 1, figures | {"learning_rate": rate})
                if (step + 1) % recipe.save_every == 0 or step + 1 == steps:
                    folder.save_state(step + 1, learner.optimiser, fast)
                    folder.save_checkpoint(checkpoint, objective, learner.optimiser, recipe.flows(stage))
        if folder.step == steps:  # it may have been killed between its two last writes
            folder.save_checkpoint(checkpoint, objective, learner.optimiser, recipe.flows(recipe.stages[-1]))
        progress.say(f"wrote {out}; {progress.waiting_share:.1%} of the steps' time was spent waiting for data")


def _settings(start: Start, recipe: Recipe, steps: int, sources: list[Source]) -> dict[str, Any]:
    """What must be the same for a run to resume."""
    data = [(it.kind, it.entry.model_dump(exclude={"path"}), it.data.outline) for it in sources]
    origin = {"init": start.folder and start.folder.resolve(), "network": [repr(start.network)]}
    return recipe.model_dump(exclude=_MAY_CHANGE | {"data"}) | origin | {"steps": steps, "data": data}


def _fast(
    start: Start, recipe: Recipe, sources: list[Source], specs: dict[str, PolicySpec], progress: Progress
) -> Fast:
    """A run that goes on from another keeps that one's tokens."""
    chunks = {}
    for name, spec in specs.items():
        if own := [it for it in sources if it.kind in ACTION_KINDS and it.robot == name]:
            states, raw = sample(own, spec.horizon, _FAST_CHUNKS)
            chunks[name] = list(spec.normalised_chunk(raw, states))
    fast = stored_fast(start.folder)
    if not fast or fast.size > recipe.fast_vocabulary:
        fast = Fast.fit((chunk for some in chunks.values() for chunk in some), recipe.fast_vocabulary)
    for name, some in chunks.items():
        line = "{tokens:.0f} tokens a chunk, {compression:.1f} values a token, RMS error {rms_error:.4f} of ±1"
        progress.say(f"FAST for {name or 'the robot'}: {line.format(**fast.report(some))}")
    return fast


def _objective(start: Start, checkpoint: Checkpoint, recipe: Recipe, box_labels: int, device: str) -> Objective:
    torch.manual_seed(recipe.seed)
    fresh_expert, tokenizer = bool(recipe.fresh_expert), checkpoint.tokenizer
    network = first_network(
        start, checkpoint, compute_dtype(recipe, device) if recipe.lora_rank else torch.float32, fresh_expert
    )
    words = isinstance(tokenizer, WordTokenizer)
    if recipe.lora_rank:
        untrained = fresh_expert or not all(spec.acts for spec in start.specs)
        add_adapters(
            network, recipe.lora_rank, [*(EXPERT if untrained else ("action_", "time_")), *["embedding"] * words]
        )
    if recipe.frozen_vision:
        network.vision.requires_grad_(False)
    fixed = tokenizer.first_state_token if isinstance(tokenizer, WordTokenizer) else checkpoint.network.vocabulary
    objective = Objective(network, recipe, box_labels, fixed)
    carry_heads(start.folder, objective)
    return objective
