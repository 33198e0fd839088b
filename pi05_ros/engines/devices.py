"""Resolves the `device` and `dtype` settings."""

import re

import torch

from pi05_ros.engines import PRECISIONS
from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig

QUANTISED = {"fp8": torch.float8_e4m3fn, "int8": torch.int8}
# What is not quantised is bfloat16.
DTYPES = {"float32": torch.float32} | dict.fromkeys(("bfloat16", *QUANTISED), torch.bfloat16)


def choose_device(device: str) -> str:
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    match = re.fullmatch(r"cpu|cuda(?::(\d+))?", device)
    if not match:
        raise Pi05Error(f"device {device!r} is not one of: auto, cpu, cuda, cuda:N")
    if device != "cpu" and int(match[1] or 0) >= torch.cuda.device_count():
        raise Pi05Error(f"device {device!r} was asked for, but torch sees {torch.cuda.device_count()} GPUs")
    return device


def has_bfloat16(device: str) -> bool:
    """Whether the hardware multiplies in bfloat16. Emulating it is slower than float32."""
    if device == "cpu":
        return bool(torch.cpu._is_avx512_bf16_supported())
    return torch.cuda.get_device_capability(device) >= (8, 0)


def is_narrow(config: NetworkConfig) -> bool:
    """Whether a CPU spends more on starting each operation than on its arithmetic."""
    return config.width < 512


def choose_dtype(dtype: str, device: str, config: NetworkConfig) -> str:
    if dtype not in PRECISIONS:
        raise Pi05Error(f"dtype {dtype!r} is not one of: {', '.join(PRECISIONS)}")
    if dtype == "int8" and device != "cpu":
        raise Pi05Error("dtype int8 is for a CPU; on a GPU, use fp8")
    if dtype == "fp8" and device != "cpu" and torch.cuda.get_device_capability(device) < (8, 9):
        raise Pi05Error(f"dtype fp8 needs compute capability 8.9, which {torch.cuda.get_device_name(device)} lacks")
    if dtype == "auto":
        return "bfloat16" if has_bfloat16(device) and (device != "cpu" or not is_narrow(config)) else "float32"
    return dtype
