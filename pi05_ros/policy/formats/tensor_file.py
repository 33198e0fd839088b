"""Streams and writes safetensors files."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from pi05_ros.errors import Pi05Error

_LARGE = 1 << 22  # values


class TensorFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            self.shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118
            large = [name for name, shape in self.shapes.items() if math.prod(shape) > _LARGE]
            halved = large and all(file.get_slice(name).get_dtype() == "BF16" for name in large)
            self.dtype = torch.bfloat16 if halved else torch.float32
            self.metadata: dict[str, str] = file.metadata() or {}

    def stream(self, names: set[str], _: torch.dtype = torch.float32) -> Iterator[tuple[str, Tensor]]:
        """The largest come first, while most of their destination is still untouched memory."""
        for name in sorted(names, key=lambda name: (-math.prod(self.shapes[name]), name)):
            with self._open() as file:  # anew each time, or the mapped pages would pile up
                yield name, file.get_tensor(name)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with safe_open(self.path, "pt") as file:
                yield file
        except (SafetensorError, OSError) as error:
            raise Pi05Error(f"{self.path}: {error}") from None


def save_tensors(tensors: Mapping[str, Tensor], path: Path, metadata: dict[str, str] | None = None) -> None:
    path.touch()
    mode = path.stat().st_mode  # the library's own file would be for its owner alone
    try:
        save_file({name: tensor.contiguous() for name, tensor in tensors.items()}, path, metadata)
    except SafetensorError as error:
        raise Pi05Error(f"{path.parent} cannot be written: {error}") from None
    path.chmod(mode)
