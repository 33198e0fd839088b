"""Where graphs are kept: in the user's cache, or with their weights in a folder that stands alone."""

import hashlib
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock

from pi05_ros import model
from pi05_ros.files import new_folder
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.flow import make_schedule
from pi05_ros.model.network import Network
from pi05_ros.paths import cache_folder


def cached_graphs(config: NetworkConfig) -> Path:
    """The folder of this architecture's graphs, which are exported on first use. They serve any weights."""
    sources = [*sorted(Path(model.__file__).parent.glob("*.py")), Path(__file__).with_name("export.py")]
    recipe = repr((config, version("torch"), version("onnxscript"), [path.read_bytes() for path in sources]))
    folder = cache_folder("onnx") / hashlib.sha256(recipe.encode()).hexdigest()[:16]
    if not (folder / "flow_step.onnx").is_file():
        from pi05_ros.engines.onnx.export import export_graphs  # slow to import

        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not (folder / "flow_step.onnx").is_file():  # it is written last
                export_graphs(config, folder)
    return folder


@torch.no_grad()
def write_folder(load: Callable[[torch.dtype, str], Network], out: Path) -> None:
    """The graphs, their weights and the flow steps' tables."""
    from pi05_ros.engines.onnx.export import export_weights

    with new_folder(out) as folder:
        network = load(torch.float32, "cpu")
        shutil.copytree(cached_graphs(network.config), folder, ignore=lambda *_: ["lock"], dirs_exist_ok=True)
        export_weights(network, folder)
        schedule = make_schedule(network, network.config.flow_steps)
        np.savez(folder / "schedule.npz", **{name: table.numpy() for name, table in schedule._asdict().items()})
