"""The training loss: subtask cross-entropy, flow matching, and two aids that teach a small network to see."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.model.flow import flow_error
from pi05_ros.model.network import Cache, Network
from pi05_ros.model.ops import rms_norm
from pi05_ros.policy.tokenizers import PAD
from pi05_ros.train.batches import Batch
from pi05_ros.train.recipe import Recipe

_CELLS = 4  # heat-map cells along each side of an image token
_HUBER = 0.1
_NEAR_STEPS = 20


class Objective(nn.Module):
    """The network with two linear heads that exist only in training.

    One draws, from each image token, a heat map of the objects in the `boxes` column. The other
    reads the `goal` column from the prompt's last token.
    """

    def __init__(self, network: Network, recipe: Recipe, action_cameras: int, box_labels: int, goal_width: int) -> None:
        super().__init__()
        self.network = network
        self._recipe, self._action_cameras, self._box_labels = recipe, action_cameras, box_labels
        self.heat_head = nn.Linear(network.config.width, max(box_labels, 1) * _CELLS**2)
        self.goal_head = nn.Linear(network.config.width, 2 * max(goal_width, 1))
        nn.init.constant_(self.heat_head.bias, -4.0)

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Each term of the loss, already weighted."""
        network, recipe, tokens = self.network, self._recipe, batch["tokens"]
        seen = network.vision(batch["images"] / 127.5 - 1, batch["slots"])
        image_tokens = seen[: len(tokens) * self._action_cameras].reshape(len(tokens), -1, seen.shape[-1])
        hidden, cache = network.prefix(image_tokens, tokens, tokens != PAD, finish=False)

        losses = {"flow": recipe.flow_weight * self._flow_loss(cache, batch)}
        ends = [hidden[torch.arange(len(hidden)), cache.valid.sum(1) - 1]]
        if "answers" in batch:
            losses["subtask"], question_end = self._subtask_loss(seen, batch)
            ends.append(question_end)
        if "boxes" in batch:
            losses["heat_map"] = recipe.heat_map_weight * self._heat_map_loss(seen, batch["boxes"])
        if "goal" in batch:
            # The second half magnifies the last few centimetres.
            goal = torch.cat([batch["goal"], torch.tanh(10 * batch["goal"])], -1)
            errors = [self.goal_head(rms_norm(end, end.new_ones(1))).float() - goal[: len(end)] for end in ends]
            losses["goal"] = recipe.goal_weight * _huber(torch.cat(errors)).mean()
        return losses

    def _flow_loss(self, cache: Cache, batch: Batch) -> Tensor:
        # The expert is cheap beside the prefix, so each prefix serves several noise samples.
        draws, time = self._recipe.noise_draws, batch["time"]
        keys, values = (tensor.repeat(1, draws, 1, 1) for tensor in (cache.keys, cache.values))
        actions = batch["actions"].repeat(draws, 1, 1)
        free_step = torch.arange(actions.shape[1], device=time.device)[None]
        if "prefix_steps" in batch:
            free_step = free_step - batch["prefix_steps"].repeat(draws, 1)
            time = time * (free_step[:, :: self.network.config.steps_per_token] >= 0)
        cache = Cache(keys, values, cache.valid.repeat(draws, 1))
        error = flow_error(self.network, cache, actions, batch["noise"], time)
        weights = (free_step >= 0) * torch.where(free_step < _NEAR_STEPS, self._recipe.near_weight, 1.0)
        return (_huber(error).mean(-1) * weights).mean() / weights.mean()

    def _subtask_loss(self, seen: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
        tokens, lengths, answers = batch["subtask_tokens"], batch["question_lengths"][:, None], batch["answers"]
        image_tokens = seen[batch["subtask_views"]].flatten(1, 2)
        causal = torch.arange(tokens.shape[1], device=tokens.device) >= lengths
        hidden, _ = self.network.prefix(image_tokens, tokens, tokens != PAD, causal)
        places = image_tokens.shape[1] + lengths - 1 + torch.arange(answers.shape[1], device=tokens.device)
        hidden = hidden.gather(1, places[..., None].expand(-1, -1, hidden.shape[-1]))
        logits = self.network.logits(hidden).float().flatten(0, 1)
        return F.cross_entropy(logits, answers.flatten(), ignore_index=PAD, reduction="sum") / len(answers), hidden[
            :, 0
        ]

    def _heat_map_loss(self, seen: Tensor, boxes: Tensor) -> Tensor:
        side = round(seen.shape[1] ** 0.5)
        cells = (torch.arange(side * _CELLS, device=seen.device) + 0.5) / (side * _CELLS)
        centres = (boxes[..., 1:3] + boxes[..., 3:5]) / 2
        across, down = torch.exp(-(((centres[..., None] - cells) * side * _CELLS) ** 2) / 1.5).unbind(2)
        labels = boxes[..., :1] == torch.arange(self._box_labels, device=seen.device)
        target = (labels[..., None, None] * down[:, :, None, :, None] * across[:, :, None, None]).amax(1)
        logits = self.heat_head(seen).float().view(-1, side, side, self._box_labels, _CELLS, _CELLS)
        logits = logits.permute(0, 3, 1, 4, 2, 5).reshape(target.shape)
        # Less the targets' own entropy, so that a perfect map costs nothing.
        floor = -(torch.xlogy(target, target) + torch.xlogy(1 - target, 1 - target))
        return (F.binary_cross_entropy_with_logits(logits, target, reduction="none") - floor).sum((1, 2, 3)).mean() / 5


def _huber(error: Tensor) -> Tensor:
    """Under a squared error, the rare frames with two good answers would drown out precision elsewhere."""
    return F.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=_HUBER)
