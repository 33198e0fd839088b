"""The loss: cross-entropy on text and FAST tokens, flow matching, and two aids that teach a small network to see."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from pi05_ros.data.lerobot import GOAL_NAMES
from pi05_ros.model.flow import flow_error
from pi05_ros.model.network import Cache, Network
from pi05_ros.model.ops import rms_norm
from pi05_ros.policy.tokenizers import PAD
from pi05_ros.train.batches import Batch, Group
from pi05_ros.train.examples import FIRST_FAST_TOKEN
from pi05_ros.train.recipe import Recipe

_CELLS = 4  # heat-map cells along each side of an image token
_HUBER = 0.1
_NEAR_STEPS = 20
_USUAL_TOKENS = 5


class Objective(nn.Module):
    """The network, with the parts that exist only in training.

    FAST tokens have a table and a head of their own. So they displace no word, need no softmax over
    the whole vocabulary, and are learned under LoRA too. `heat_head` draws, from each image token, a map
    of the objects in the `boxes` column. `goal_head` reads the `goal` column from the prompt's last token.
    Embeddings from `first_fixed_token` on are not learned: a word vocabulary's state tokens stay smooth.
    """

    def __init__(self, network: Network, recipe: Recipe, box_labels: int, first_fixed_token: int) -> None:
        super().__init__()
        self.network, width = network, network.config.width
        self._recipe, self._box_labels, self._first_fixed_token = recipe, box_labels, first_fixed_token
        self.fast_embedding = nn.Embedding(FIRST_FAST_TOKEN + recipe.fast_vocabulary, width)
        self.fast_head = nn.Linear(width, FIRST_FAST_TOKEN + recipe.fast_vocabulary)
        self.heat_head = nn.Linear(width, max(box_labels, 1) * _CELLS**2)
        self.goal_head = nn.Linear(width, 2 * len(GOAL_NAMES))
        nn.init.constant_(self.heat_head.bias, -4.0)

    def forward(self, batch: Batch, flow_weight: float) -> dict[str, Tensor]:
        """This batch's share of each term of the step's loss, already weighted."""
        pictures, recipe = batch.pictures, self._recipe
        seen = self.network.vision(pictures["images"] / 127.5 - 1, pictures["slots"])
        losses = {}
        if "boxes" in pictures:
            losses["heat_map"] = (
                recipe.heat_map_weight * (self._heat_map_loss(seen, pictures["boxes"]) * pictures["weights"]).sum()
            )
        for group in batch.groups:
            hidden, cache = self.read(seen.index_select(0, group["views"].flatten()), group)
            terms = {}
            if "answer" in group and "actions" in group:
                terms["fast"] = _cross_entropy(self.fast_head(hidden), group["answer"])
            elif "answer" in group:
                terms["text"] = recipe.text_weight * _cross_entropy(self._logits(hidden), group["answer"])
            if "actions" in group and flow_weight:
                terms["flow"] = flow_weight * self._flow_loss(cache, group)
            if "goal" in group:
                terms["goal"] = recipe.goal_weight * self._goal_loss(hidden[:, 0], group["goal"])
            for name, term in terms.items():
                losses[name] = losses.get(name, 0) + (term * group["weight"]).sum()
        return losses

    def read(self, seen: Tensor, group: Group) -> tuple[Tensor, Cache]:
        """The states that predict each token of any answer, and all that the expert may attend to.

        The answer comes last and is causal, so the images and the prompt do not see it. It is cut from the
        cache, so neither does the expert; and no token here sees the expert, which runs afterward.
        """
        network, prompt = self.network, group["prompt"]
        fed = group.get("answer", prompt[:, :1])[:, :-1]
        images = seen.reshape(len(prompt), -1, seen.shape[-1])
        embedded = self.fast_embedding(fed) if "actions" in group and "answer" in group else network.embed(fed)
        read = network.embed(prompt)
        read = torch.where(prompt[..., None] < self._first_fixed_token, read, read.detach())
        text = torch.cat([read.to(seen.dtype), embedded.to(seen.dtype)], 1)
        valid, answers = torch.cat([prompt, fed], 1) != PAD, "answer" in group
        causal = F.pad(torch.zeros_like(prompt, dtype=torch.bool), (0, fed.shape[1]), value=True) if answers else None
        hidden, cache = network.prefix(images, text, valid, causal, finish=answers)
        end = images.shape[1] + prompt.shape[1]
        cache = cache.first(end)
        last = hidden.gather(1, (cache.valid.sum(1) - 1)[:, None, None].expand(-1, 1, hidden.shape[-1]))
        if self._recipe.insulation:
            cache = Cache(cache.keys.detach(), cache.values.detach(), cache.valid)
        return torch.cat([last, hidden[:, end:]], 1), cache

    def _logits(self, hidden: Tensor) -> Tensor:
        learned, fixed = self.network.embedding.weight.tensor_split([self._first_fixed_token])
        logits = F.linear(hidden, learned)
        return torch.cat([logits, F.linear(hidden, fixed.detach())], -1) if len(fixed) else logits

    def _flow_loss(self, cache: Cache, group: Group) -> Tensor:
        # The expert is cheap beside the prefix, so each prefix may serve several noise samples.
        recipe, draws = self._recipe, len(group["noise"])
        keys, values = (tensor.repeat(1, draws, 1, 1) for tensor in (cache.keys, cache.values))
        actions, time = group["actions"].repeat(draws, 1, 1), group["time"].reshape(-1, 1)
        free_step = torch.arange(actions.shape[1], device=time.device)[None]
        if "prefix_steps" in group:
            free_step = free_step - group["prefix_steps"].repeat(draws)[:, None]
            time = time * (free_step[:, :: self.network.config.steps_per_token] >= 0)
        cache = Cache(keys, values, cache.valid.repeat(draws, 1))
        error = flow_error(self.network, cache, actions, group["noise"].flatten(0, 1), time)
        weights = (free_step >= 0) * torch.where(free_step < _NEAR_STEPS, recipe.near_weight, 1.0)
        cost = (_huber(error) if recipe.flow_loss == "huber" else error.square()).mean(-1)
        return ((cost * weights).sum(1) / weights.sum(1)).view(draws, -1).mean(0)

    def _goal_loss(self, hidden: Tensor, goal: Tensor) -> Tensor:
        goal = torch.cat([goal, torch.tanh(10 * goal)], -1)  # the second half magnifies the last few centimetres
        error = self.goal_head(rms_norm(hidden, hidden.new_ones(1))).float() - goal.nan_to_num()
        return (_huber(error) * ~goal.isnan()).mean(1)

    def _heat_map_loss(self, seen: Tensor, boxes: Tensor) -> Tensor:
        side = round(seen.shape[1] ** 0.5)
        cells = (torch.arange(side * _CELLS, device=seen.device) + 0.5) / (side * _CELLS)
        centres = (boxes[..., 1:3] + boxes[..., 3:5]) / 2
        across, down = torch.exp(-(((centres[..., None] - cells) * side * _CELLS) ** 2) / 1.5).unbind(2)
        labels = boxes[..., :1] == torch.arange(self._box_labels, device=seen.device)
        # Where two objects of a kind overlap, their sum is capped.
        with torch.autocast(seen.device.type, enabled=False):
            rows = (labels[..., None] * down[:, :, None]).flatten(2)
            target = (rows.mT @ across).clamp(max=1).unflatten(1, (self._box_labels, -1))
        logits = self.heat_head(seen).float().view(-1, side, side, self._box_labels, _CELLS, _CELLS)
        logits = logits.permute(0, 3, 1, 4, 2, 5).reshape(target.shape)
        # Less the targets' own entropy, so that a perfect map costs nothing.
        floor = -(torch.xlogy(target, target) + torch.xlogy(1 - target, 1 - target))
        return (F.binary_cross_entropy_with_logits(logits, target, reduction="none") - floor).sum((1, 2, 3)) / 5


def _cross_entropy(logits: Tensor, answer: Tensor) -> Tensor:
    """Each example's mean over its tokens, but a very short answer's count no more than a usual one's.

    Otherwise, in doubt, a model would learn to say "done" rather than "pick up the cup".
    """
    each = F.cross_entropy(logits.float().flatten(0, 1), answer.flatten(), ignore_index=PAD, reduction="none")
    return each.view_as(answer).sum(1) / (answer != PAD).sum(1).clamp(min=_USUAL_TOKENS)


def _huber(error: Tensor) -> Tensor:
    """Under a squared error, the rare frames with two good answers would drown out precision elsewhere."""
    return F.smooth_l1_loss(error, torch.zeros_like(error), reduction="none", beta=_HUBER)
