"""A policy whose network runs on a server: `pi05 serve`, or openpi's own."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.continuation import Continuation
from pi05_ros.policy.images import letterbox_all
from pi05_ros.policy.policy import Policy
from pi05_ros.policy.prompts import clean_text
from pi05_ros.policy.requests import to_request
from pi05_ros.policy.spec import PolicySpec
from pi05_ros.remote.client import TIMEOUT_S, Client
from pi05_ros.robot.observation import Observation

_OPENPI_SIZE = 224
_FIRST_ANSWER_S = 300.0  # openpi compiles its model on the first request


class RemotePolicy(Policy):
    """openpi's server describes nothing, so it needs a `preset`. It takes neither noise nor a continuation."""

    engine = "remote"

    def __init__(self, address: str, preset: str | Path | None) -> None:
        self._client, self._took_s = Client(address), dict[str, float]()
        ours = self._client.metadata.get("pi05_ros")
        self._stock, self._image_size, self.warning = ours is None, _OPENPI_SIZE, ""
        self._sample_text = super().sample_text
        if ours is None:
            from pi05_ros.policy.formats.presets import load_preset

            self.spec = load_preset(preset, address).spec()
            return
        if preset:
            raise Pi05Error(f"{address} describes its own model, so give the preset to `pi05 serve`")
        try:
            self.spec, self._image_size = PolicySpec.from_dict(ours["spec"]), int(ours["image_size"])
            self._sample_text, self.warning = str(ours["sample_text"]), str(ours["warning"])
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise Pi05Error(f"{address} describes its model in a way that this release cannot read: {error}") from None

    @property
    def sample_text(self) -> str:
        return self._sample_text

    def warm_up(
        self, subtasks: bool = True, jacobian: bool = False, absent: Sequence[str] = (), optional: Sequence[str] = ()
    ) -> None:
        sure = [name for name in self.spec.action_cameras if name not in (*absent, *optional)]
        images = dict.fromkeys(sure or self.spec.action_cameras, np.zeros((1, 1, 3), np.uint8))
        request = self._request(Observation(images, np.zeros(len(self.spec.state_names))), self.spec.action_cameras)
        self._ask("actions", request | {"prompt": self.sample_text})

    def check_text(self, text: str) -> None:
        clean_text(text)
        if not self._stock:
            self._client.ask({"check_text": text}, TIMEOUT_S)

    def noise(self, seed: int | None = None) -> np.ndarray | None:
        return None if self._stock else super().noise(seed)

    def act(
        self,
        observation: Observation,
        subtask: str,
        noise: np.ndarray | None = None,
        continuation: Continuation | None = None,
    ) -> np.ndarray:
        clean_text(subtask)
        request = self._request(observation, self.spec.action_cameras) | {"prompt": subtask}
        if noise is not None:
            if self._stock:
                raise Pi05Error("openpi's server draws its own noise")
            request["noise"] = np.asarray(noise, np.float32)
        if continuation and not self._stock:
            request["continuation"] = asdict(continuation)
        chunk, shape = self._ask("actions", request).get("actions"), (self.spec.horizon, len(self.spec.action_names))
        if not (isinstance(chunk, np.ndarray) and chunk.dtype.kind == "f" and chunk.shape == shape):
            raise Pi05Error(f"the server's actions have shape {getattr(chunk, 'shape', None)}, not {shape}")
        self.network_s = self._took_s["actions"]
        return chunk.astype(np.float32)

    def subtask_steps(self, observation: Observation, task: str, previous: str = "") -> Iterator[str | None]:
        if not self.spec.writes_subtasks:
            raise Pi05Error("this checkpoint was not trained to write subtasks")
        request = self._request(observation, self.spec.cameras) | {"task": task, "previous": previous}
        yield str(self._ask("subtask", request).get("subtask", ""))

    def _request(self, observation: Observation, cameras: Sequence[str]) -> dict[str, Any]:
        seen = self.spec.checked(observation, cameras)
        if self.spec.resize == "openpi":  # it gives bytes, so doing it here changes nothing but the traffic
            small = letterbox_all(list(seen.images.values()), self._image_size, "openpi")
            seen = Observation(dict(zip(seen.images, small, strict=True)), seen.state)
        return to_request(self.spec, seen)

    def _ask(self, kind: str, request: dict[str, Any]) -> dict[str, Any]:
        """The time-out follows how long the last answer of this kind took."""
        began_s = time.monotonic()
        answer = self._client.ask(request, max(TIMEOUT_S, 3 * self._took_s.get(kind, _FIRST_ANSWER_S / 3)))
        self._took_s[kind] = time.monotonic() - began_s
        return answer
