"""Builds the engine that the settings ask for, and checks it against plain torch before it is trusted."""

import logging
from collections.abc import Callable, Sequence
from importlib.util import find_spec

import numpy as np
import torch

from pi05_ros.engines import ENGINES
from pi05_ros.engines.cpu_ops import CpuOps, keep_freed_memory
from pi05_ros.engines.devices import DTYPES, QUANTISED, choose_device, choose_dtype, is_narrow
from pi05_ros.engines.engine import Engine
from pi05_ros.engines.quantised import quantise
from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig
from pi05_ros.model.network import Network

Load = Callable[[torch.dtype, str], Network]

# Relative RMS between two engines on the same weights. Rounding stays well inside it, and a wrong kernel far outside.
TOLERANCES = {"float32": 0.01, "bfloat16": 0.03, "int8": 0.08, "fp8": 0.08}
_PROVIDERS = {"onnx": "CUDAExecutionProvider", "tensorrt": "TensorrtExecutionProvider"}


def resolve(config: NetworkConfig, engine: str, device: str, dtype: str) -> tuple[str, str, str]:
    """The three settings, with a choice in place of each `auto`."""
    if engine not in ENGINES:
        raise Pi05Error(f"engine {engine!r} is not one of: {', '.join(ENGINES)}")
    device = choose_device(device)
    dtype = choose_dtype("float32" if engine in _PROVIDERS and dtype == "auto" else dtype, device, config)
    return _fastest(device, dtype) if engine == "auto" else engine, device, dtype


def build_engine(config: NetworkConfig, load: Load, engine: str, device: str, dtype: str) -> Engine:
    """`load` gives the weights in a dtype on a device. Settings that cannot work are refused before it is called."""
    name, device, dtype = resolve(config, engine, device, dtype)
    provider = _check_settings(name, device, dtype)
    network = load(DTYPES[dtype], "cpu" if provider else device)
    if dtype in QUANTISED:
        quantise(network, dtype)
    if name == "torch" and device == "cpu":
        if not is_narrow(config):
            keep_freed_memory()
        return Engine(network, stages=network.using(CpuOps()))
    plain = Engine(network)
    # Where kernels fail, graphs of the plain operations are the next best.
    for candidate in (name, "torch") if name == "triton" else (name,):
        try:
            fast = _fast_engine(candidate, network, device, provider)
            error = disagreement(fast, plain)
            problem = "" if error <= TOLERANCES[dtype] else f"it is {error:.1%} away from the plain path"
        except Exception as failure:  # compilers and drivers raise all kinds
            problem = " ".join(f"{type(failure).__name__}: {failure}".split())[:300]
        if not problem:
            fast.warning, fast.allows_jacobian = plain.warning, engine == "auto" or candidate == "torch"
            return fast
        plain.warning = f"the engine {candidate} failed its check, so plain torch runs instead: {problem}"
        logging.getLogger("pi05_ros").warning(plain.warning)
    slow = Engine(network.to(device))
    slow.warning = plain.warning
    return slow


def random_inputs(
    config: NetworkConfig, rng: np.random.Generator, cameras: int, text_tokens: int
) -> tuple[np.ndarray, Sequence[int], list[int], np.ndarray]:
    """The arguments of `Engine.actions`."""
    side = config.vision.image_size
    return (
        rng.integers(256, size=(cameras, side, side, 3), dtype=np.uint8),
        range(cameras),
        rng.integers(config.vocabulary, size=text_tokens).tolist(),
        rng.standard_normal((config.horizon, config.action_dim), np.float32),
    )


def relative_rms(actual: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


@torch.inference_mode()
def disagreement(fast: Engine, plain: Engine) -> float:
    """The larger relative RMS of a chunk and of a decoding step's logits. NaN if either is not finite."""
    images, slots, tokens, noise = random_inputs(plain.config, np.random.default_rng(0), 1, 20)
    chunks = [engine.actions(images, slots, tokens, noise) for engine in (fast, plain)]
    logits = []
    for engine in (fast, plain):
        pixels, places, text = (torch.tensor(values, device=engine.device) for values in (images, slots, [tokens]))
        cache = engine.stages.read(engine.stages.see(pixels, places), text, text >= 0)
        logits.append(engine.stages.decode(text[:, :1], cache)[0].float().cpu().numpy())
    return float(np.max([relative_rms(*chunks), relative_rms(*logits)]))


def _fastest(device: str, dtype: str) -> str:
    """docs/performance.md has the measurements behind this."""
    if device != "cpu":
        return "triton" if dtype != "float32" and find_spec("triton") else "torch"
    return "onnx" if dtype == "float32" and find_spec("onnxruntime") else "torch"


def _check_settings(name: str, device: str, dtype: str) -> str | None:
    """Returns the provider, if the engine is ONNX Runtime."""
    if name == "triton" and (device == "cpu" or dtype == "float32" or not find_spec("triton")):
        raise Pi05Error("the engine triton needs the triton package, an NVIDIA GPU, and bfloat16 or fp8")
    if name not in _PROVIDERS:
        return None
    if dtype != "float32":
        raise Pi05Error(f"the engine {name} runs only float32, not {dtype}")
    if name == "tensorrt" and device == "cpu":
        raise Pi05Error("the engine tensorrt needs an NVIDIA GPU")
    if not find_spec("onnxruntime"):
        raise Pi05Error(f"the engine {name} needs the package onnxruntime, or onnxruntime-gpu")
    import onnxruntime

    provider = "CPUExecutionProvider" if device == "cpu" else _PROVIDERS[name]
    if provider not in onnxruntime.get_available_providers():
        raise Pi05Error(f"ONNX Runtime has no {provider}; replace the package onnxruntime with onnxruntime-gpu")
    return provider


def _fast_engine(name: str, network: Network, device: str, provider: str | None) -> Engine:
    if provider:
        from pi05_ros.engines.onnx.runtime import OnnxStages

        return Engine(network, name, OnnxStages(network, provider, torch.device(device)), device=device)
    if name == "torch":
        return Engine(network, graphs=True)
    from pi05_ros.engines.kernels.ops import Gpu, TritonOps

    return Engine(network, name, network.using(TritonOps(Gpu.of(device))), graphs=True)
