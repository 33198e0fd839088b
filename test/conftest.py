import os
from pathlib import Path

import numpy as np
import pytest
import torch

from pi05_ros import Policy
from pi05_ros.cli import main
from pi05_ros.model.weights import load_network
from pi05_ros.policy.formats.names import open_weights
from pi05_ros.policy.formats.tensor_file import TensorFile
from pi05_ros.robot.description import load_robot

torch.set_num_threads(1)
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # read when Triton is imported
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "system" in item.fixturenames:
            item.add_marker("live")


@pytest.fixture(scope="session")
def golden_folder():
    return Path(__file__).parent / "data" / "golden"


@pytest.fixture(scope="session")
def golden(golden_folder):
    return {name: torch.from_numpy(array) for name, array in np.load(golden_folder / "model_io.npz").items()}


@pytest.fixture(scope="session")
def golden_network(golden_folder):
    config, weights = open_weights(TensorFile(golden_folder / "openpi_pytorch" / "model.safetensors"), vision_heads=2)
    return load_network(config, weights, torch.float32, "cpu").requires_grad_(False)


@pytest.fixture(scope="session")
def robot():
    return load_robot("sim")


@pytest.fixture(scope="session")
def policy():
    return Policy.load(device="cpu")


@pytest.fixture(scope="session")
def image_tokens(golden, golden_network):
    tokens = golden_network.vision(golden["images"].flatten(0, 1) / 127.5 - 1, torch.zeros(6, dtype=torch.long))
    return tokens.unflatten(0, (2, 3))


@pytest.fixture(scope="session")
def prefix_inputs(golden, image_tokens):
    return image_tokens[golden["image_masks"]].reshape(2, 512, -1), golden["tokens"].long(), golden["token_mask"]


@pytest.fixture(scope="session")
def cache(golden_network, prefix_inputs):
    return golden_network.prefix(*prefix_inputs, finish=False)[1]


@pytest.fixture(scope="session")
def engine_inputs(golden):
    def of(sample):
        images = golden["images"][sample][golden["image_masks"][sample]].numpy()
        return images, [0, 1], golden["tokens"][sample][golden["token_mask"][sample]].tolist()

    return of


@pytest.fixture(scope="session")
def observation(robot):
    from pi05_ros.sim.cameras import Renderer  # it imports Triton
    from pi05_ros.sim.world import World

    with Renderer(World(robot, 90_000)) as renderer:
        return renderer.observe()


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "set"
    assert main(["dataset", "--out", str(folder), "--episodes", "2", "--workers", "2"]) == 0
    return folder


@pytest.fixture
def system(tmp_path):
    from ros_harness import System

    system = System(tmp_path)
    yield system
    system.close()
