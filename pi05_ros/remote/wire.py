"""Maps of arrays as msgpack, in openpi's encoding. Nothing is ever unpickled."""

from typing import Any

import msgpack
import numpy as np

from pi05_ros.errors import Pi05Error

MAX_FRAME_BYTES = 64 << 20
API_KEY_VARIABLE = "PI05_API_KEY"
_MAX_ITEMS = 100_000  # in one list or map


def pack(message: dict[str, Any]) -> bytes:
    return bytes(msgpack.packb(message, default=_encode))


def unpack(frame: bytes | str) -> dict[str, Any]:
    try:
        message = msgpack.unpackb(frame, object_hook=_decode, max_array_len=_MAX_ITEMS, max_map_len=_MAX_ITEMS)
    except (ValueError, TypeError, KeyError, OverflowError, msgpack.UnpackException) as error:
        raise Pi05Error(f"the frame is not msgpack of arrays: {str(error)[:200] or type(error).__name__}") from None
    if not isinstance(message, dict):
        raise Pi05Error(f"the frame holds a {type(message).__name__}, not a map")
    return message


def _dtype(name: Any) -> np.dtype:
    if (dtype := np.dtype(name)).kind not in "biufSU":
        raise Pi05Error(f"arrays of {dtype} are not allowed")
    return dtype


def _encode(value: Any) -> dict[bytes, Any]:
    if isinstance(value, np.ndarray):
        return {
            b"__ndarray__": True,
            b"data": value.tobytes(),
            b"dtype": _dtype(value.dtype).str,
            b"shape": value.shape,
        }
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": _dtype(value.dtype).str}
    raise Pi05Error(f"a {type(value).__name__} cannot be sent")


def _decode(entries: dict[Any, Any]) -> Any:
    if b"__ndarray__" in entries:
        return np.frombuffer(entries[b"data"], _dtype(entries[b"dtype"])).reshape(entries[b"shape"])
    if b"__npgeneric__" in entries:
        return entries[b"data"]
    return entries
