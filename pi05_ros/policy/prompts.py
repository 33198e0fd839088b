"""The text that the network reads."""

from typing import Literal

import numpy as np

from pi05_ros.errors import Pi05Error

MAX_TEXT_CHARACTERS = 2000
STATE_BINS = 257  # -1 to 255
DONE, CANNOT = "done", "i cannot do that"  # the subtasks that end a task

Answer = Literal["Action", "Subtask", "Bounding boxes"]


def clean_text(text: str) -> str:
    """A task or subtask as it appears in a prompt."""
    if not isinstance(text, str):
        raise Pi05Error(f"a task or subtask must be text, not {type(text).__name__}")
    if len(text) > MAX_TEXT_CHARACTERS:
        raise Pi05Error(f"the text has {len(text)} characters, but the limit is {MAX_TEXT_CHARACTERS}")
    if not text.strip():
        raise Pi05Error("the text is empty")
    if any("\ud800" <= character <= "\udfff" for character in text):
        raise Pi05Error("the text is not valid Unicode")
    return text.strip().replace("_", " ").replace("\n", " ")


def state_bins(normalised: np.ndarray) -> np.ndarray:
    """256 equal bins over -1..1. Anything lower is bin -1, and anything higher is bin 255."""
    return np.floor(128 * (np.asarray(normalised, np.float64) + 1)).clip(-1, 255).astype(np.int64)


def prompt_text(text: str, bins: np.ndarray, answer: Answer) -> str:
    return f"Task: {clean_text(text)}, State: {' '.join(map(str, bins.tolist()))};\n{answer}: "
