"""What `pi05 serve` answers."""

from typing import Any

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.continuation import Continuation
from pi05_ros.policy.local import LocalPolicy
from pi05_ros.policy.requests import to_observation


def metadata(policy: LocalPolicy) -> dict[str, Any]:
    ours = {"spec": policy.spec.to_dict(), "image_size": policy.config.vision.image_size}
    return {"pi05_ros": ours | {"sample_text": policy.sample_text, "warning": policy.warning}}


def answer(policy: LocalPolicy, request: dict[str, Any]) -> dict[str, Any]:
    if "check_text" in request:
        policy.check_text(request["check_text"])
        return {}
    observation = to_observation(policy.spec, request)
    if "prompt" not in request:
        if "task" not in request:
            raise Pi05Error("the request has neither a prompt nor a task")
        return {"subtask": policy.subtask(observation, _text(request["task"]), _text(request.get("previous", "")))}
    continuation = Continuation(**request["continuation"]) if "continuation" in request else None
    return {"actions": policy.act(observation, _text(request["prompt"]), request.get("noise"), continuation)}


def _text(value: Any) -> Any:
    """openpi's clients may send text as bytes, or in an array."""
    value = value.item() if isinstance(value, np.ndarray) and value.size == 1 else value
    return value.decode() if isinstance(value, bytes) else value
