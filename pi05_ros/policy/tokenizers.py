"""Prompts to token ids, and answers back to text."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from pi05_ros.errors import Pi05Error
from pi05_ros.policy.prompts import STATE_BINS, Answer, clean_text, prompt_text

PAD, EOS, BOS = 0, 1, 2


class Tokenizer(Protocol):
    def prompt(self, text: str, bins: np.ndarray, answer: Answer) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def save(self, folder: Path) -> None: ...


class SentencePieceTokenizer:
    """π0.5's own: the prompt is spelled out, digits and all."""

    FILE = "tokenizer.model"

    def __init__(self, path: Path) -> None:
        import sentencepiece  # the bundled model and the benchmark do without it

        self._processor = sentencepiece.SentencePieceProcessor(model_file=str(path))

    def prompt(self, text: str, bins: np.ndarray, answer: Answer) -> list[int]:
        return [BOS, *self._processor.encode(prompt_text(text, bins, answer))]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._processor.decode(list(tokens))).strip()

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_bytes(self._processor.serialized_model_proto())


class WordTokenizer:
    """For small networks, whose cost is sequence length: one token a word, and one a state value.

    Each state dimension has its own run of `STATE_BINS` tokens, after the words. Case and
    punctuation are ignored. A word that training never saw is refused, since it would mean nothing.
    """

    FILE = "words.json"
    _MARKS = ("<pad>", "<eos>", "<bos>", "<Action>", "<Subtask>")

    def __init__(self, words: Sequence[str]) -> None:
        self.words = tuple(words)
        self._pieces = (*self._MARKS, *words)
        self._ids = {piece: index for index, piece in enumerate(self._pieces)}
        self.first_state_token = len(self._pieces)

    @classmethod
    def fit(cls, texts: Iterable[str]) -> "WordTokenizer":
        return cls(sorted({word for text in texts for word in cls._split(text)}))

    @staticmethod
    def _split(text: str) -> list[str]:
        return re.findall(r"\w+", clean_text(text).casefold())

    def size(self, state_width: int) -> int:
        return self.first_state_token + state_width * STATE_BINS

    def encode(self, text: str) -> list[int]:
        words = self._split(text)
        if not words:
            raise Pi05Error(f"{text[:40]!r} has no words")
        if unknown := [word for word in words if word not in self._ids]:
            raise Pi05Error(f"the model does not know the word {unknown[0][:40]!r}; it knows: {' '.join(self.words)}")
        return [self._ids[word] for word in words]

    def prompt(self, text: str, bins: np.ndarray, answer: Answer) -> list[int]:
        state = self.first_state_token + np.arange(len(bins)) * STATE_BINS + bins + 1
        return [BOS, *state.tolist(), *self.encode(text), self._ids[f"<{answer}>"]]

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self._pieces[token] if token < len(self._pieces) else "<state>" for token in tokens)

    def save(self, folder: Path) -> None:
        (folder / self.FILE).write_text(json.dumps(self.words) + "\n", encoding="utf-8")


def load_tokenizer(folder: Path) -> Tokenizer:
    words, pieces = folder / WordTokenizer.FILE, folder / SentencePieceTokenizer.FILE
    if not (words.is_file() or pieces.is_file()):
        raise Pi05Error(f"{folder} has neither {words.name} nor {pieces.name}")
    try:
        return WordTokenizer(json.loads(words.read_bytes())) if words.is_file() else SentencePieceTokenizer(pieces)
    except (ValueError, TypeError, OSError, RuntimeError) as error:
        raise Pi05Error(f"{words if words.is_file() else pieces}: {error}") from None
