"""Reads a checkpoint's small files, and names the file in any error."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pi05_ros.errors import Pi05Error

_MAX_JSON_BYTES = 16 << 20


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever is missing or of the wrong kind within is the fault of `path`."""
    try:
        yield
    except KeyError as error:
        raise Pi05Error(f"{path} lacks {error}") from None
    except (ValueError, TypeError, AttributeError, IndexError, OSError, RecursionError) as error:
        named = isinstance(error, Pi05Error) and str(error).startswith(str(path.parent))
        raise error if named else Pi05Error(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_json(path: Path) -> dict[str, Any]:
    with reading(path):
        if path.stat().st_size > _MAX_JSON_BYTES:
            raise Pi05Error(f"larger than the limit of {_MAX_JSON_BYTES} bytes")
        if not isinstance(content := json.loads(path.read_bytes()), dict):
            raise Pi05Error("it must hold a JSON object")
        return content
