"""Observations as openpi's clients send them, and back.

A key with a dot, such as `images.cam_high`, is a path through nested maps.
"""

from collections import Counter
from typing import Any

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.robot.observation import Observation


def to_request(spec: PolicySpec, observation: Observation) -> dict[str, Any]:
    cameras, states = _keys(spec)
    entries: dict[str, Any] = {key: None for key in cameras.values() if "." not in key}
    for name, image in observation.images.items():
        entries[cameras[name]] = image.transpose(2, 0, 1) if spec.channels_first else image
    entries |= {key: observation.state[np.array(states) == key] for key in states}
    request: dict[str, Any] = {}
    for key, value in entries.items():
        outer, dot, inner = key.partition(".")
        (request.setdefault(outer, {}) if dot else request)[inner or outer] = value
    return request


def to_observation(spec: PolicySpec, request: dict[str, Any]) -> Observation:
    cameras, states = _keys(spec)
    images = {name: _image(key, found) for name, key in cameras.items() if (found := _find(request, key)) is not None}
    nested = request.get("images")
    strays = isinstance(nested, dict) and any(f"images.{name}" not in cameras.values() for name in nested)
    for name, key in cameras.items():
        # Under `images` a camera may be left out, unless a stray name suggests a misspelling. Elsewhere it may be nil.
        if name not in images and (strays or not images or ("." not in key and key not in request)):
            raise Pi05Error(f"the request lacks the image {key}")
    parts = []
    for key, count in Counter(states).items():
        if (found := _find(request, key)) is None or np.size(found) != count:
            raise Pi05Error(f"the request must hold {count} numbers in {key}")
        parts.append(np.ravel(found))
    return Observation(images, np.concatenate(parts))


def _keys(spec: PolicySpec) -> tuple[dict[str, str], tuple[str, ...]]:
    cameras = spec.camera_keys or [f"images.{name}" for name in spec.cameras]
    return dict(zip(spec.cameras, cameras, strict=True)), spec.state_keys or ("state",) * len(spec.state_names)


def _find(request: dict[str, Any], key: str) -> Any:
    outer, dot, inner = key.partition(".")
    found = request.get(outer)
    return found if not dot else found.get(inner) if isinstance(found, dict) else None


def _image(key: str, image: Any) -> np.ndarray:
    """As openpi does, this takes floats from 0 to 1, and channels first."""
    if not isinstance(image, np.ndarray) or image.ndim != 3:
        raise Pi05Error(f"{key} must be an array of three axes")
    if image.dtype.kind == "f":
        if not ((image >= 0) & (image <= 1)).all():
            raise Pi05Error(f"{key} holds floats, which must be from 0 to 1")
        image = (255 * image).astype(np.uint8)
    return image.transpose(1, 2, 0) if len(image) == 3 else image
