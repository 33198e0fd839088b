"""The loss and its attention pattern, on the reference weights."""

import copy

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from pi05_ros.train.augment import Augmentation
from pi05_ros.train.batches import Batch
from pi05_ros.train.objective import Objective
from pi05_ros.train.recipe import Recipe
from pi05_ros.train.start import EXPERT
from pi05_ros.train.texts import boxes_then_subtask

FAST = torch.tensor([[7, 300, 41, 1], [9, 1, 0, 0]])


@pytest.fixture
def objective_with(golden_network):
    def make(**settings):
        torch.manual_seed(0)
        network = copy.deepcopy(golden_network).requires_grad_()
        return Objective(network, Recipe(**settings).for_network(network.config), 0, network.config.vocabulary)

    return make


@pytest.fixture
def batch_with(golden):
    def make(acts=True, **group):
        pictures = {"images": golden["images"][golden["image_masks"]], "slots": torch.zeros(4, dtype=torch.long)}
        group |= {"views": torch.arange(4).view(2, 2), "weight": torch.full((2,), 0.5)}
        group["prompt"] = golden["tokens"].long() * golden["token_mask"]
        if acts:
            group |= {"actions": golden["loss_actions"]} | {it: golden[f"loss_{it}"][None] for it in ("noise", "time")}
        return Batch(pictures, [group])

    return make


def test_the_flow_term_is_ten_times_the_reference_s_loss_whatever_the_fast_tokens(golden, objective_with, batch_with):
    objective = objective_with()
    plain, first, second = (objective(batch_with(**it), 10.0) for it in ({}, {"answer": FAST}, {"answer": FAST * 2}))
    assert plain["flow"].item() == pytest.approx(10 * golden["loss"].mean().item(), abs=1e-4)
    assert first["flow"].item() == second["flow"].item() == pytest.approx(plain["flow"].item(), abs=1e-4)
    assert first["fast"].item() != second["fast"].item()


def reached(objective, loss):
    loss.backward()
    return {name for name, it in objective.named_parameters() if it.grad is not None and it.grad.any()}


@pytest.mark.parametrize("insulation", [False, True])
def test_insulation_alone_keeps_the_expert_s_gradient_from_the_backbone(golden, objective_with, batch_with, insulation):
    objective = objective_with(insulation=insulation)
    loss = objective(batch_with(answer=FAST), 1.0)["flow"]
    assert loss.item() == pytest.approx(golden["loss"].mean().item(), abs=1e-5)
    names = reached(objective, loss)
    assert "network.expert.0.qkv.weight" in names and "fast_embedding.weight" not in names
    assert all(name.removeprefix("network.").startswith(EXPERT) for name in names) == insulation


def test_the_backbone_never_sees_the_expert(objective_with, batch_with):
    objective = objective_with()
    names = reached(objective, objective(batch_with(answer=FAST), 10.0)["fast"])
    assert {"network.vision.patches.weight", "fast_embedding.weight"} <= names
    assert not any(name.removeprefix("network.").startswith(EXPERT) for name in names)


def test_the_text_term_is_the_cross_entropy_of_what_decoding_gives(golden, objective_with, batch_with):
    answer = F.pad(golden["continuation_tokens"].long(), (0, 1), value=1)
    logits = torch.cat([golden["next_token_logits"][:, None], golden["continuation_logits"]], 1)
    expected = F.cross_entropy(logits.flatten(0, 1), answer.flatten(), reduction="none").view(2, -1)
    answer[1, 3:] = 0
    loss = objective_with()(batch_with(acts=False, answer=answer), 10.0)["text"]
    assert loss.item() == pytest.approx((expected[0].mean() + expected[1, :3].sum() / 5).item() / 2, abs=1e-4)


def test_a_pinned_prefix_is_given_clean_and_costs_nothing(golden, objective_with, batch_with):
    objective, batch = objective_with(), batch_with(prefix_steps=torch.tensor([7, 7]))
    before = objective(batch, 1.0)["flow"]
    batch.groups[0]["noise"] = batch.groups[0]["noise"] + (torch.arange(50) < 7)[:, None]
    assert objective(batch, 1.0)["flow"] == before != objective(batch_with(), 1.0)["flow"]


def test_the_loss_compiles_as_one_graph(objective_with, batch_with):
    objective, batch = objective_with(), batch_with(answer=FAST, prefix_steps=torch.tensor([0, 7]))
    torch.testing.assert_close(
        torch.compile(objective, backend="eager", fullgraph=True)(batch, 1.0), objective(batch, 1.0)
    )


@pytest.mark.parametrize("seed", range(10))
def test_augmentation_moves_a_box_with_its_object(seed):
    image = np.zeros((200, 200, 3), np.uint8)
    image[40:60, 120:160] = 200
    augmentation = Augmentation(np.random.default_rng(seed))
    moved = augmentation.image(image)[..., 0]
    rows, columns = np.nonzero(moved > 0.6 * moved.max())
    found = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    np.testing.assert_allclose(200 * augmentation.edges(np.array([0.6, 0.2, 0.8, 0.3])), found, atol=1.2)
    assert 0.7 * 0.6 * 200 < moved.max() != 200


def test_boxes_are_spelled_as_paligemma_s():
    boxes = [("cup", np.array([0.5, 0.25, 1.2, 0.75])), ("sink", np.array([-0.1, 0, 0.125, 0.5]))]
    assert boxes_then_subtask(boxes, "pick up the cup", 1024) == (
        "<loc0000><loc0000><loc0512><loc0128> sink ; <loc0256><loc0512><loc0768><loc1023> cup\nSubtask: pick up the cup"
    )
