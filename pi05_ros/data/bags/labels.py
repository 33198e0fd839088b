"""A user's corrections to the episodes of some bags. docs/recording.md has the form."""

import re
from pathlib import Path

from pi05_ros.errors import Pi05Error

MAX_BYTES = 16 << 20
_NUMBER = r"(\d+(?:\.\d*)?)\s*s?"
_LINE = re.compile(rf"(\d{{1,9}}):?\s+(?:(drop|keep)|{_NUMBER}\s*[-\u2013]\s*{_NUMBER}:?\s+(\S.*))", re.IGNORECASE)


class Labels:
    """Attributes:
    verdicts: whether to keep an episode, where the file says.
    """

    def __init__(self, path: Path | None, episodes: int) -> None:
        self.verdicts: dict[int, bool] = {}
        self._spans: dict[int, list[tuple[float, float, str]]] = {}
        if path and path.stat().st_size > MAX_BYTES:
            raise Pi05Error(f"{path} is larger than the limit of {MAX_BYTES} bytes")
        try:
            lines = path.read_text("utf-8-sig").splitlines() if path else []
        except UnicodeDecodeError:
            raise Pi05Error(f"{path} is not UTF-8 text; save it as that") from None
        for number, line in enumerate(map(str.strip, lines), 1):
            if line and not line.startswith("#") and (problem := self._add(line, episodes)):
                raise Pi05Error(f"{path}, line {number}: {problem}")

    def subtask(self, episode: int, elapsed_s: float) -> str | None:
        return next(
            (text for start_s, end_s, text in self._spans.get(episode, ()) if start_s <= elapsed_s < end_s), None
        )

    def _add(self, line: str, episodes: int) -> str:
        if not (match := _LINE.fullmatch(line)):
            return f"{line[:60]!r} is not like `3 drop`, `3 keep` or `3 1.5-4 pick up the cup`"
        if (episode := int(match[1])) >= episodes:
            return f"there is no episode {episode}; they go from 0 to {episodes - 1}"
        if match[2]:
            keep = match[2].lower() == "keep"
            return (
                "" if self.verdicts.setdefault(episode, keep) == keep else f"episode {episode} is both kept and dropped"
            )
        start_s, end_s, spans = float(match[3]), float(match[4]), self._spans.setdefault(episode, [])
        if start_s >= end_s or any(start_s < other_end_s and other_s < end_s for other_s, other_end_s, _ in spans):
            return f"{match[3]}-{match[4]} is empty, or overlaps an earlier line"
        spans.append((start_s, end_s, match[5]))
        return ""
