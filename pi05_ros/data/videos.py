"""Reads the frames of a dataset's video files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np

from pi05_ros.errors import Pi05Error

_SEEK_S = 2.0  # anything nearer is reached by decoding on


class VideoReader:
    """Quickest when asked for rising times, file by file. Close it."""

    def __init__(self, fps: float) -> None:
        self._slack_s = 0.5 / fps
        self._path: Path | None = None
        self._container: Any = None
        self._frames: Iterator[Any] = iter(())
        self._at_s = np.inf

    def frame(self, path: Path, time_s: float) -> np.ndarray:
        try:
            if path != self._path:
                self.close()
                self._container = av.open(str(path))
                self._path, self._at_s = path, np.inf
                self._container.streams.video[0].codec_context.thread_type = "AUTO"
            if not self._slack_s < time_s - self._at_s < _SEEK_S:
                stream = self._container.streams.video[0]
                self._container.seek(int(time_s / stream.time_base), stream=stream)
                self._frames = self._container.decode(stream)
            frame = next((it for it in self._frames if it.time > time_s - self._slack_s), None)
        except (av.FFmpegError, IndexError) as error:
            raise Pi05Error(f"the video {path} cannot be read: {getattr(error, 'strerror', None) or error}") from None
        if frame is None or frame.time > time_s + self._slack_s:
            raise Pi05Error(f"the video {path} has no frame at {time_s:.3f} s")
        self._at_s = frame.time
        return np.asarray(frame.to_ndarray(format="rgb24"))

    def close(self) -> None:
        if self._path:
            self._container.close()
        self._path = None
