"""Imports MuJoCo, set up to render with no display. Import it from here only."""

import importlib
import importlib.util
import os

os.environ.setdefault("MUJOCO_GL", "egl")
# Small images render fastest on the calling thread.
os.environ.setdefault("LP_NUM_THREADS", "0")

# CUDA builds of torch import Triton, which crashes if Mesa's LLVM was loaded before its own.
if importlib.util.find_spec("triton"):
    importlib.import_module("triton")

import mujoco

__all__ = ["mujoco"]
