"""Resolves the `device` and `dtype` settings."""

import re

import torch

from pi05_ros.errors import Pi05Error
from pi05_ros.model.config import NetworkConfig

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16}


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


def choose_dtype(dtype: str, device: str, config: NetworkConfig) -> torch.dtype:
    if dtype == "auto":
        # On a CPU, a narrow network loses more to conversions than it gains.
        pays = device != "cpu" or config.width >= 512
        return torch.bfloat16 if pays and has_bfloat16(device) else torch.float32
    if dtype not in DTYPES:
        raise Pi05Error(f"dtype {dtype!r} is not one of: auto, {', '.join(DTYPES)}")
    return DTYPES[dtype]
