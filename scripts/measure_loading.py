"""Writes a full-size checkpoint of each family with random weights, and measures the memory that loading it takes.

It needs 14 GB of disk in the temporary folder, and about 15 GB of memory to write the float32 files.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import tensorstore
import torch
from safetensors.torch import save_file

from pi05_ros.model.config import SIZES
from pi05_ros.model.weights import random_network
from pi05_ros.policy.formats.own import save_own
from pi05_ros.policy.sources import open_checkpoint

GOLDEN = Path(__file__).resolve().parent.parent / "test" / "data" / "golden"
ORBAX_FILE_BYTES = 2**31  # orbax's default, to which it cuts an array's chunks
POOL = np.random.default_rng(0).normal(0, 0.02, 10_000_019).astype(np.float32)
LOAD = """
import sys, time
from pi05_ros import Policy
began_s = time.monotonic()
policy = Policy.load(sys.argv[1], device="cpu", dtype="bfloat16", **dict(zip(("preset", "tokenizer"), sys.argv[2:])))
weights = sum(it.nbytes for it in policy._engine.network.parameters())
peak = 1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
print(f"{time.monotonic() - began_s:.0f} s, peak {peak / 2**30:.2f} GiB, {peak / weights:.2f} times the weights")
"""


def shapes(family: str) -> dict[str, list[int]]:
    return dict(json.loads((GOLDEN / "shapes" / f"{family}.json").read_text())["tensors"])


def write_safetensors(family: str, folder: Path) -> None:
    """openpi's converter writes bfloat16, and LeRobot float32."""
    dtype = torch.bfloat16 if family == "openpi_pytorch" else torch.float32
    tensors = {
        name: torch.from_numpy(np.resize(POOL, shape)).to(dtype, copy=True) for name, shape in shapes(family).items()
    }
    save_file(tensors, folder / "model.safetensors")


def write_orbax(folder: Path) -> None:
    entries = {}
    for name, shape in shapes("openpi_jax").items():
        keys, chunks = ["params", *name.split("/")], list(shape)
        while 4 * np.prod(chunks) > ORBAX_FILE_BYTES:
            chunks[int(np.argmax(chunks))] //= 2
        store = {"driver": "ocdbt", "base": f"file://{folder}/params/", "path": ".".join(keys)}
        spec = {"driver": "zarr", "kvstore": store, "metadata": {"chunks": chunks, "compressor": {"id": "zstd"}}}
        array = tensorstore.open(spec, create=True, dtype=np.float32, shape=shape).result()
        array.write(np.resize(POOL, shape), can_reference_source_data_indefinitely=True).result()
        entries[name] = {"key_metadata": [{"key": key} for key in keys], "value_metadata": {}}
    (folder / "params" / "_METADATA").write_text(json.dumps({"tree_metadata": entries}))


def measure(family: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if family == "ours":
            checkpoint = replace(open_checkpoint(), folder=folder, network=SIZES["full"])
            save_own(checkpoint, random_network(SIZES["full"], torch.bfloat16, "cpu").state_dict())
        else:
            shutil.copytree(GOLDEN / family, folder, ignore=shutil.ignore_patterns("params"), dirs_exist_ok=True)
            write_orbax(folder) if family == "openpi_jax" else write_safetensors(family, folder)
        print(f"{family}: ", end="", flush=True)
        settings = ["pi05_aloha", str(GOLDEN)] if family.startswith("openpi") else []
        subprocess.run([sys.executable, "-c", LOAD, scratch, *settings], check=True)


if __name__ == "__main__":
    for family in sys.argv[1:] or ("openpi_jax", "openpi_pytorch", "lerobot", "ours"):
        measure(family)
