"""What a new checkpoint will record: each robot's names and statistics, and the vocabulary."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from pi05_ros.data.captions import Captions
from pi05_ros.data.lerobot import STATE
from pi05_ros.data.pictures import Fit
from pi05_ros.data.reader import Frames
from pi05_ros.errors import Pi05Error
from pi05_ros.policy.checkpoint import Checkpoint
from pi05_ros.policy.normalisation import Quantiles
from pi05_ros.policy.prompts import STATE_BINS
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.policy.tokenizers import WordTokenizer
from pi05_ros.train.mixture import Mixture, Source
from pi05_ros.train.recipe import ACTION_KINDS, Recipe
from pi05_ros.train.start import Start
from pi05_ros.train.texts import stock_phrases

_STATISTICS_FRAMES = 20_000
_IDENTITY = ("rate_hz", "cameras", "state_names", "action_names")


def image_fit(start: Start, recipe: Recipe) -> Fit:
    family = start.specs[0].resize if start.specs else "lerobot" if recipe.portable else "openpi"
    return Fit(start.network.vision.image_size, family)


def describe(
    start: Start, mixtures: Sequence[Mixture], recipe: Recipe, out: Path
) -> tuple[Checkpoint, dict[str, PolicySpec]]:
    """The checkpoint, which serves the robots whose actions the last stage trains; and every robot's spec."""
    sources = list(dict.fromkeys(source for mixture in mixtures for source in mixture.shares))
    robots: dict[str, list[Source]] = {}
    for source in sources:
        if isinstance(source.data, Frames):
            robots.setdefault(source.robot, []).append(source)
    specs = {name: _spec(name, own, start, recipe) for name, own in robots.items()}
    kept = {spec.robot for spec in start.specs if recipe.keep_statistics}
    specs |= {name: _with_variants(specs[name], list(specs.values())) for name in specs.keys() - kept}
    if "subtask_only_cameras" in recipe.model_fields_set:
        cameras = sorted({name for spec in specs.values() for name in spec.cameras})
        if unknown := [name for name in recipe.subtask_only_cameras if name not in cameras]:
            raise Pi05Error(f"subtask_only_cameras: {unknown[0]!r} is not one of: {', '.join(cameras)}")
    modes = {name: _mode(spec).replace("_", " ") for name, spec in specs.items()}
    talking = {it.robot for it in mixtures[-1].shares if it.kind in ("subtasks", "verbal")}
    for name, spec in specs.items():
        tagged = spec.control_mode or len(set(modes.values())) > 1
        specs[name] = replace(
            spec,
            control_mode=modes[name] if tagged else "",
            writes_subtasks=spec.writes_subtasks or name in talking,
        )
    config, tokenizer = start.network, start.tokenizer
    if tokenizer is None or isinstance(tokenizer, WordTokenizer):
        known = tokenizer or WordTokenizer(())
        tokenizer = WordTokenizer.fit(_texts(sources, list(specs.values()), recipe), known.words)
        had = (config.vocabulary - known.first_state_token) // STATE_BINS if start.weights else 0
        config = replace(config, vocabulary=tokenizer.size(max(had, *(len(it.state_names) for it in specs.values()))))
    served = [specs[name] for name in dict.fromkeys(it.robot for it in mixtures[-1].shares if it.kind in ACTION_KINDS)]
    checkpoint = Checkpoint(out, config, served[0], tokenizer, others=tuple(served[1:]))
    for name, own in robots.items():
        for frames in _frames(own):
            _check_texts(replace(checkpoint, spec=specs[name]), frames)
    if dropped := [spec.robot for spec in start.specs if spec.robot not in {it.robot for it in served}]:
        logging.getLogger("pi05_ros").warning(
            f"the new checkpoint will not drive {', '.join(dropped)}, for lack of data"
        )
    return checkpoint, specs


def sample(sources: Sequence[Source], steps: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """States and chunks of about `count` evenly spaced frames, in one pass and in bounded memory."""
    datasets = _frames(sources)
    stride = max(sum(map(len, datasets)) // count, 1)
    rows = [np.arange(0, len(frames), stride) for frames in datasets]
    return (
        np.concatenate([frames.arrays[STATE][some] for frames, some in zip(datasets, rows, strict=True)]),
        np.concatenate([frames.chunks(some, steps) for frames, some in zip(datasets, rows, strict=True)]),
    )


def _mode(spec: PolicySpec) -> str:
    return "end_effector" if "end_effector" in spec.spaces else "joint"


def _frames(sources: Sequence[Source]) -> list[Frames]:
    return [data for data in dict.fromkeys(source.data for source in sources) if isinstance(data, Frames)]


def _spec(name: str, sources: list[Source], start: Start, recipe: Recipe) -> PolicySpec:
    """A robot that `start` knows keeps its statistics."""
    datasets, config = _frames(sources), start.network
    known = next((spec for spec in start.specs if spec.robot == name), None)
    known = known if recipe.keep_statistics else None
    first, origin = (known, start.folder) if known else (datasets[0], datasets[0].folder)
    for frames in datasets:
        for key in _IDENTITY:
            if (ours := getattr(first, key)) != (theirs := getattr(frames, key)):
                raise Pi05Error(
                    f"{origin} has {key} {ours}, but {frames.folder} has {theirs}; "
                    "if that is another robot, name it by `robot` in the recipe's data"
                )
    modes: set[str] = {it.entry.control_mode for it in sources if it.kind in ACTION_KINDS}
    if len(modes | ({_mode(known)} if known else modes)) > 1:
        raise Pi05Error(f"the datasets of the robot {name!r} differ in control_mode, from each other or from --init")
    if 0 < config.vision.camera_slots < len(first.cameras):
        raise Pi05Error(f"{origin} has {len(first.cameras)} cameras, but the limit is {config.vision.camera_slots}")
    pinned = _max_pinned_steps(sources, start, recipe)
    try:
        spec = known or _fitted(name, sources, start, recipe)
    except Pi05Error as error:
        raise Pi05Error(f"dataset {origin}: {error}") from None
    ours = all("action_chunk" in frames.arrays for frames in datasets)  # only `pi05 dataset` writes these
    return replace(spec, max_pinned_steps=pinned, acts=True, in_robot_units=spec.in_robot_units and ours)


def _fitted(name: str, sources: list[Source], start: Start, recipe: Recipe) -> PolicySpec:
    frames, config = _frames(sources)[0], start.network
    states, actions, joints = frames.state_names, frames.action_names, sources[0].entry.control_mode == "joint"
    relative = [it for it in actions if it in states and not any(part in it for part in recipe.absolute_joints)]
    if recipe.portable:  # LeRobot takes each offset from the state's value at the same place
        relative = [it for it in relative if len(actions) <= len(states) and states.index(it) == actions.index(it)]
    seen, chunks = sample(sources, config.horizon, _STATISTICS_FRAMES)
    spec = PolicySpec(
        robot=name,
        rate_hz=frames.rate_hz,
        cameras=frames.cameras,
        action_cameras=tuple(it for it in frames.cameras if it not in recipe.subtask_only_cameras),
        state_names=states,
        action_names=actions,
        relative=tuple(relative) if joints else (),
        state_range=Quantiles.fit(seen, recipe.state_outliers),
        action_range=Quantiles.identity(len(actions)),
        writes_subtasks=False,
        horizon=config.horizon,
        action_dim=config.action_dim,
        spaces=() if joints else ("end_effector",) * len(actions),
        resize=image_fit(start, recipe).family,
    )
    return replace(spec, action_range=Quantiles.fit(chunks - spec.anchor(seen)))


def _with_variants(spec: PolicySpec, specs: Sequence[PolicySpec]) -> PolicySpec:
    """Robots that differ only by further joints share their ranges, so that what one teaches holds for the other."""
    for other in specs:
        names = (*zip(spec.state_names, other.state_names, strict=False),)
        names += (*zip(spec.action_names, other.action_names, strict=False),)
        if spec.cameras == other.cameras and _mode(spec) == _mode(other) and all(it == twin for it, twin in names):
            state, action = spec.state_range.covering(other.state_range), spec.action_range.covering(other.action_range)
            spec = replace(spec, state_range=state, action_range=action)
    return spec


def _max_pinned_steps(sources: list[Source], start: Start, recipe: Recipe) -> int:
    config, asked = start.network, recipe.max_delay_steps
    drawn = max((spec.max_pinned_steps for spec in start.specs), default=0) if asked is None else asked
    steps = np.concatenate([np.unique(frames.arrays.get("prefix_steps", drawn)) for frames in _frames(sources)])
    if np.any((steps % config.steps_per_token != 0) | (steps < 0) | (steps >= config.horizon)):
        raise Pi05Error(
            f"prefix_steps and max_delay_steps must be multiples of {config.steps_per_token}, under {config.horizon}"
        )
    return int(steps.max())


def _texts(sources: list[Source], specs: list[PolicySpec], recipe: Recipe) -> Iterator[str]:
    yield from (spec.control_tag for spec in specs if spec.control_tag)
    web = [source.data for source in sources if isinstance(source.data, Captions)]
    for frames in _frames(sources):
        yield from (*frames.texts, *(frames.labels if recipe.boxes_share else ()))
    if web or recipe.boxes_share:
        yield from stock_phrases()
    for line in (captions.line(row) for captions in web for row in range(len(captions))):
        yield from filter(None, (line.caption, line.question, line.answer, *(box.label for box in line.boxes)))


def _check_texts(checkpoint: Checkpoint, frames: Frames) -> None:
    for text in frames.texts:
        try:
            checkpoint.check_text(text)
        except Pi05Error as error:
            raise Pi05Error(f"dataset {frames.folder}: {text[:60]!r}: {error}") from None
