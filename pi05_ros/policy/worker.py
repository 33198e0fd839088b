"""The policy of a process that runs beside others like it."""

from functools import cache
from typing import Any

import torch

from pi05_ros.policy.policy import Policy


@cache
def worker_policy(model: str, **settings: Any) -> Policy:
    """Loads once for each process, and keeps to one thread."""
    torch.set_num_threads(1)
    return Policy.load(model, **settings)
