"""How boxes, captions and questions are spelled, as in PaliGemma and the paper."""

from collections.abc import Sequence

import numpy as np

from pi05_ros.data.captions import Line

Boxes = Sequence[tuple[str, np.ndarray]]  # labels, and left, top, right and bottom as fractions

LOCATIONS, WORD_LOCATIONS = 1024, 32  # how many places along a side are told apart
_MAX_BOXES = 8


def stock_phrases() -> list[str]:
    """What a word vocabulary needs for these texts, beside the data's own words."""
    places = range(0, LOCATIONS, LOCATIONS // WORD_LOCATIONS)
    return ["Bounding boxes Subtask caption answer detect en", *(f"<loc{place:04d}>" for place in places)]


def boxes_text(boxes: Boxes, locations: int) -> str:
    """From left to right, each as its top, left, bottom and right, and its label."""

    def place(edge: float) -> str:
        return f"<loc{min(max(int(edge * locations), 0), locations - 1) * (LOCATIONS // locations):04d}>"

    ordered = sorted(boxes, key=lambda box: box[1][0])
    return " ; ".join(f"{''.join(map(place, edges[[1, 0, 3, 2]]))} {label}" for label, edges in ordered)


def boxes_then_subtask(boxes: Boxes, subtask: str, locations: int) -> str:
    """The answer to a prompt that ends in "Bounding boxes"."""
    return f"{boxes_text(boxes[:_MAX_BOXES], locations)}\nSubtask: {subtask}"


def web_lesson(line: Line, boxes: Boxes, locations: int, rng: np.random.Generator) -> tuple[str, str]:
    """A prompt and its answer, from one of the things that the line holds. `boxes` are its own, after augmentation."""
    lessons = [("caption en", line.caption), (f"answer en {line.question}", line.answer)]
    if boxes:
        label = boxes[int(rng.integers(len(boxes)))][0]
        lessons.append((f"detect {label}", boxes_text([it for it in boxes if it[0] == label][:_MAX_BOXES], locations)))
    held = [(prompt, answer) for prompt, answer in lessons if answer]
    return held[rng.integers(len(held))]
