"""Small datasets, and the command that trains on them."""

import json

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from pi05_ros.cli import main

DATA = "data/chunk-000/file-000.parquet"


def texts(frames, kind):
    return [frames.texts[index] for index in frames.arrays[kind]]


def set_column(folder, name, values, feature=None):
    table = pq.read_table(folder / DATA)
    table = table.drop_columns([name] * (name in table.column_names)).append_column(name, pa.array(values))
    pq.write_table(table, folder / DATA)
    if feature:
        info = json.loads((folder / "meta/info.json").read_text())
        info["features"][name] = feature
        (folder / "meta/info.json").write_text(json.dumps(info))


def write_captions(folder):
    """Its picture is twice as wide as high, with a red square in the top left quarter."""
    picture = np.zeros((32, 64, 3), np.uint8)
    picture[:16, :32, 2] = 255
    cv2.imwrite(str(folder / "tür.png"), picture)
    lines = [
        {"image": "tür.png", "caption": "A red square.", "id": 7},
        {"image": "tür.png", "question": "How many squares?", "answer": 1},
        {"image": "tür.png", "boxes": [{"label": "square", "box": [0, 0, 0.5, 0.5]}]},
    ]
    (folder / "web.jsonl").write_text("".join(json.dumps(it, ensure_ascii=False) + "\n" for it in lines), "utf-8")
    return folder / "web.jsonl"


def train_words(out, steps, *words, **recipe):
    path = out.with_suffix(".yaml")
    path.write_text(yaml.safe_dump(json.loads(json.dumps({"batch_size": 6} | recipe, default=str)), sort_keys=False))
    return [str(word) for word in ("train", "--out", out, "--steps", steps, "--recipe", path, *words)]


def train(out, steps, *words, **recipe):
    return main(train_words(out, steps, *words, **recipe))
