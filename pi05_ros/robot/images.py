"""`sensor_msgs/Image` and `CompressedImage` to RGB, for any object with their fields."""

import io
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
from PIL import Image
from rosbags.image import image_to_cvimage

from pi05_ros.errors import Pi05Error
from pi05_ros.robot.description import Camera
from pi05_ros.robot.observation import MAX_SIDE

_BYTES_PER_PIXEL = {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "mono8": 1}
_BYTES_PER_PIXEL |= dict.fromkeys(("uyvy", "yuv422", "yuyv", "yuv422_yuy2"), 2)


def image_decoder(message: Any, camera: Camera) -> Callable[[], np.ndarray]:
    """Checks the message now, and returns a function that converts it, since most frames are never used."""
    decode = _compressed(message) if camera.compressed else _raw(message)
    return lambda: np.ascontiguousarray(np.rot90(decode(), -camera.rotate_deg // 90))


def _compressed(message: Any) -> Callable[[], np.ndarray]:
    if re.search(r"depth|16|32f|bayer", message.format, re.IGNORECASE):
        raise Pi05Error(f"the format {message.format[:60]!r} is not an 8-bit colour or grey picture")
    # As in "rgb8; jpeg compressed bgr8", where only the last word tells what OpenCV's encoder was handed.
    swapped = re.search(r"compressed rgba?8\s*$", message.format)

    def read(pixels: bool) -> Any:
        try:
            with Image.open(io.BytesIO(message.data), formats=("JPEG", "PNG")) as picture:
                if max(picture.size) > MAX_SIDE or picture.mode not in ("RGB", "RGBA", "L"):
                    raise ValueError(f"it is {picture.mode}, {picture.width} by {picture.height}")
                return np.asarray(picture.convert("RGB"))[..., :: -1 if swapped else 1] if pixels else None
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            reason = "" if isinstance(error, Image.UnidentifiedImageError) else f": {error}"
            raise Pi05Error(f"{len(message.data)} bytes are not a whole 8-bit JPEG or PNG{reason}") from None

    read(pixels=False)
    return lambda: read(pixels=True)


def _raw(message: Any) -> Callable[[], np.ndarray]:
    height, width, step = message.height, message.width, message.step
    if message.encoding not in _BYTES_PER_PIXEL:
        raise Pi05Error(f"the encoding {message.encoding[:40]!r} is not one of: {', '.join(_BYTES_PER_PIXEL)}")
    depth = _BYTES_PER_PIXEL[message.encoding]
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE) or (depth == 2 and width % 2):
        raise Pi05Error(f"a {message.encoding} image cannot be {width} by {height} pixels")
    if step < width * depth or len(message.data) != height * step:
        raise Pi05Error(f"{len(message.data)} bytes in rows of {step} are not a {width} by {height} image")

    def decode() -> np.ndarray:
        # rosbags-image ignores `step`, so the rows' padding is cut first.
        rows = np.frombuffer(message.data, np.uint8).reshape(height, step)[:, : width * depth]
        packed: Any = SimpleNamespace(
            height=height, width=width, encoding=message.encoding, is_bigendian=False, data=np.ascontiguousarray(rows)
        )
        return np.asarray(image_to_cvimage(packed, "rgb8"))

    return decode
