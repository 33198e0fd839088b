"""Finds a folder on this machine, or fetches one from Hugging Face."""

import re
from collections.abc import Sequence
from pathlib import Path

from pi05_ros.errors import Pi05Error

_ID = re.compile(r"([A-Za-z0-9][\w.-]*)/([\w.-]+)(?:@([\w./-]+))?")
_CHECKPOINT_FILES = ("*.json", "*.safetensors", "*.model", "params/*")  # never a pickle


def find_folder(name: str | Path, what: str, patterns: Sequence[str] = _CHECKPOINT_FILES) -> Path:
    """`name` is a path, or text of the form `owner/name` or `owner/name@revision` that is not one."""
    path = Path(name).expanduser()
    match = _ID.fullmatch(name) if isinstance(name, str) else None
    if isinstance(name, str) and "://" in name:
        raise Pi05Error(f"the {what} {name} must be downloaded first; see docs/checkpoints.md")
    if path.exists() or not match or Path(match[1]).is_dir():
        return path
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(f"{match[1]}/{match[2]}", revision=match[3], allow_patterns=list(patterns)))
    except Exception as error:  # the hub's client raises those of its HTTP library too
        reason = " ".join(str(error).split())[:300]
        raise Pi05Error(
            f"the {what} {name} is not on this machine, and Hugging Face did not give it: {reason}"
        ) from None
