"""Finds `config/` and `models/` from a checkout, a wheel or a colcon install; and the user's cache."""

import os
from pathlib import Path

from pi05_ros.errors import Pi05Error


def resource(*parts: str) -> Path:
    """The path of a shipped file, such as `resource("models", "nano")`."""
    package = Path(__file__).resolve().parent
    # A checkout keeps them beside the package; an install, under its prefix's `share`.
    for root in (package.parent, *(prefix / "share" / "pi05_ros" for prefix in package.parents)):
        if (root / "config" / "robots" / "sim.yaml").is_file():
            return root.joinpath(*parts)
    raise Pi05Error(f"no config folder was installed with {package}; install pi05_ros again")


def cache_folder(kind: str) -> Path:
    """Whatever is in it can be made again."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pi05_ros" / kind
    folder.mkdir(parents=True, exist_ok=True)
    return folder
