"""Streams a safetensors file."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from pi05_ros.errors import Pi05Error


class TensorFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            self.shapes = {name: tuple(file.get_slice(name).get_shape()) for name in file.keys()}  # noqa: SIM118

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
