"""Image-and-text sets in JSON Lines: captions, questions and detection. docs/datasets.md has the form."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator
from tqdm import tqdm

from pi05_ros.data.cache import Cache, Columns
from pi05_ros.data.lerobot import decode_image, is_lossy
from pi05_ros.data.pictures import Fit, letterbox_edges
from pi05_ros.errors import Pi05Error
from pi05_ros.policy.prompts import clean_text
from pi05_ros.yaml_file import explain

MAX_LINE_CHARACTERS = 1 << 20
_LINES = 256

Text = Annotated[str, AfterValidator(clean_text)]


class _Lenient(BaseModel):
    """Public sets carry keys of their own, and numbers as answers."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class Box(_Lenient):
    label: Text
    box: tuple[float, float, float, float]

    @model_validator(mode="after")
    def _fractions(self) -> "Box":
        left, top, right, bottom = self.box
        if not (-0.01 <= left <= right <= 1.01 and -0.01 <= top <= bottom <= 1.01):
            raise ValueError("a box is left, top, right and bottom, as fractions of the image from 0 to 1")
        return self


class Line(_Lenient):
    image: str
    caption: Text | None = None
    question: Text | None = None
    answer: Text | None = None
    boxes: list[Box] = Field(default=[], max_length=100)

    @model_validator(mode="after")
    def _teaches(self) -> "Line":
        if bool(self.question) != bool(self.answer) or not (self.caption or self.question or self.boxes):
            raise ValueError("a line needs a caption, boxes, or both a question and an answer")
        return self


class Captions:
    """Any line of one file. Its boxes are fractions of the letterboxed image."""

    labels: tuple[str, ...] = ()  # a line need not box every object, so its boxes make no heat map

    def __init__(self, path: Path, fit: Fit) -> None:
        self._path, self._fit, whole = path, fit, path.resolve()
        self._folder = whole.parent
        if not path.is_file():
            raise Pi05Error(f"{path} is not a JSON Lines file")
        self._cache = Cache(whole, [whole, *(self._image_path(line) for _, line in self._lines())], fit, self._build)
        self.outline = self._cache.outline

    def __len__(self) -> int:
        return int(self._cache.notes)

    def line(self, row: int) -> Line:
        return Line.model_validate_json(self._cache.blob("line", row).tobytes())

    def image(self, row: int, _: str = "") -> np.ndarray:
        return decode_image(self._cache.blob("image", row))

    def boxes(self, row: int, _: str = "") -> list[tuple[str, np.ndarray]]:
        return [(it.label, np.array(it.box)) for it in self.line(row).boxes]

    def _image_path(self, line: Line) -> Path:
        return self._folder / line.image

    def _lines(self) -> Iterator[tuple[int, Line]]:
        number = 0
        try:
            with self._path.open(encoding="utf-8-sig") as file:
                for number, text in enumerate(iter(lambda: file.readline(MAX_LINE_CHARACTERS), ""), 1):
                    if len(text) == MAX_LINE_CHARACTERS:
                        raise ValueError(f"longer than the limit of {MAX_LINE_CHARACTERS} characters")
                    if text.strip():
                        yield number, Line.model_validate(json.loads(text))
        except UnicodeDecodeError:
            raise Pi05Error(f"{self._path} is not UTF-8 text; save it as that") from None
        except (ValueError, RecursionError) as error:
            problem = f"it is not one JSON object ({error.msg})" if isinstance(error, json.JSONDecodeError) else error
            problem = explain(error) if isinstance(error, ValidationError) else problem
            raise Pi05Error(f"{self._path}, line {number}: {problem}") from None

    def _build(self, columns: Columns) -> int:
        lines = self._lines()
        with ThreadPoolExecutor() as threads, tqdm(desc=f"reading {self._path.name}", unit="line", delay=2) as progress:
            count = 0
            while some := list(islice(lines, _LINES)):
                for name, blobs in zip(
                    ("line", "image"), zip(*threads.map(self._stored, some), strict=True), strict=True
                ):
                    columns.add_blobs(name, blobs)
                count += len(some)
                progress.update(len(some))
        if not count:
            raise Pi05Error(f"{self._path} has no lines")
        return count

    def _stored(self, numbered: tuple[int, Line]) -> tuple[bytes, bytes]:
        number, line = numbered
        try:
            stored = self._image_path(line).read_bytes()
            rgb = decode_image(stored)
        except (OSError, ValueError) as error:
            raise Pi05Error(f"{self._path}, line {number}: {line.image}: {getattr(error, 'strerror', error)}") from None
        for box in line.boxes:
            box.box = tuple(letterbox_edges(np.array(box.box), *rgb.shape[:2]).tolist())
        return line.model_dump_json().encode(), self._fit.stored(rgb, is_lossy(stored))
