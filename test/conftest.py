import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from pi05_ros import Policy
from pi05_ros.model.config import NetworkConfig, VisionConfig
from pi05_ros.model.weights import load_network
from pi05_ros.policy.openpi_weights import pack
from pi05_ros.robot.description import load_robot

torch.set_num_threads(1)
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@pytest.fixture(scope="session")
def golden_folder():
    return Path(__file__).parent / "data" / "golden"


@pytest.fixture(scope="session")
def golden(golden_folder):
    return {name: torch.from_numpy(array) for name, array in np.load(golden_folder / "model_io.npz").items()}


@pytest.fixture(scope="session")
def golden_network(golden_folder):
    dims = json.loads((golden_folder / "dims.json").read_text())
    vision, llm, expert = dims["vision"], dims["llm"], dims["expert"]
    config = NetworkConfig(
        VisionConfig(vision["width"], vision["depth"], vision["mlp_dim"], vision["num_heads"]),
        width=llm["width"],
        mlp=llm["mlp_dim"],
        expert_width=expert["width"],
        expert_mlp=expert["mlp_dim"],
        depth=llm["depth"],
        heads=llm["num_heads"],
        head_size=llm["head_dim"],
        vocabulary=dims["vocab_size"],
    )
    tensors = pack(config, load_file(golden_folder / "openpi_pytorch.safetensors"))
    return load_network(config, tensors, torch.float32, "cpu").requires_grad_(False)


@pytest.fixture(scope="session")
def robot():
    return load_robot("sim")


@pytest.fixture(scope="session")
def policy():
    return Policy.load(device="cpu")
