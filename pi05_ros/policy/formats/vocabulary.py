"""Finds the PaliGemma tokenizer, which most checkpoints leave out. Nothing is fetched unless it is named."""

from pathlib import Path

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.formats.hub import find_folder
from pi05_ros.policy.tokenizers import Tokenizer, read_tokenizer

_FILES = ("tokenizer.model", "paligemma_tokenizer.model", "tokenizer.json")
_HUB_ID = "google/paligemma-3b-pt-224"


def find_tokenizer(folder: Path, named: str | Path | None) -> Tokenizer:
    """The `named` file, folder or Hugging Face id; else the checkpoint's own; else one that openpi or LeRobot kept."""
    if named:
        place = find_folder(named, "tokenizer", _FILES)
        candidates = [place, *(place / name for name in _FILES)]
    else:
        from huggingface_hub import try_to_load_from_cache

        candidates = [place / name for place in (folder / "tokenizer", folder) for name in _FILES]
        candidates.append(Path("~/.cache/openpi/big_vision/paligemma_tokenizer.model").expanduser())
        candidates += [Path(it) for name in _FILES if isinstance(it := try_to_load_from_cache(_HUB_ID, name), str)]
    for path in candidates:
        if path.is_file():
            return read_tokenizer(path)
    raise Pi05Error(
        f"{named or folder} has no tokenizer.model. Download paligemma_tokenizer.model from the public bucket "
        f"gs://big_vision and give it as the tokenizer, or give {_HUB_ID}, which needs a Hugging Face token"
    )
