"""Prompts to token ids, and answers back to text."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from pi05_ros.errors import Pi05Error, UnknownWord
from pi05_ros.files import write_atomically
from pi05_ros.policy.prompts import STATE_BINS, Answer, clean_text, prompt_text

PAD, EOS, BOS = 0, 1, 2
_LISTED_WORDS = 200


class Tokenizer(ABC):
    """Attributes:
    FILE: its name in a checkpoint's folder.
    """

    FILE: str

    @abstractmethod
    def content(self) -> bytes:
        """That of its file."""

    def save(self, folder: Path) -> None:
        write_atomically(folder / self.FILE, self.content())

    @abstractmethod
    def encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def decode(self, tokens: Sequence[int]) -> str: ...

    def piece(self, token: int) -> str:
        """How a token is written, even a mark such as BOS."""
        return self.decode([token])

    def prompt(self, text: str, bins: np.ndarray | None, answer: Answer) -> list[int]:
        """π0.5's own: spelled out, digits and all. With no `bins`, the text and a newline."""
        if bins is None:
            return [BOS, *self.encode(clean_text(text)), *self.encode("\n")]
        return [BOS, *self.encode(prompt_text(text, bins, answer))]


class SentencePieceTokenizer(Tokenizer):
    FILE = "tokenizer.model"

    def __init__(self, path: Path) -> None:
        import sentencepiece  # the bundled model and the benchmark do without it

        self._processor = sentencepiece.SentencePieceProcessor(model_file=str(path))

    def encode(self, text: str) -> list[int]:
        return list(self._processor.encode(text))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._processor.decode(list(tokens))).strip()

    def piece(self, token: int) -> str:
        return str(self._processor.id_to_piece(token))

    def content(self) -> bytes:
        return bytes(self._processor.serialized_model_proto())


class JsonTokenizer(Tokenizer):
    """Hugging Face's `tokenizer.json`, which LeRobot saves."""

    FILE = "tokenizer.json"

    def __init__(self, path: Path) -> None:
        import tokenizers

        self._tokenizer = tokenizers.Tokenizer.from_file(path).compile()
        self._content = path.read_bytes()

    def content(self) -> bytes:
        return self._content

    def encode(self, text: str) -> list[int]:
        """Something like "<eos>" in a prompt stays text."""
        plain = self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return [int(token) for token in plain.ids]

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self._tokenizer.decode(list(tokens), skip_special_tokens=False)).strip()


class WordTokenizer(Tokenizer):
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
    def fit(cls, texts: Iterable[str], known: Sequence[str] = ()) -> "WordTokenizer":
        """The `known` words keep their ids."""
        return cls([*known, *sorted({word for text in texts for word in cls._split(text)} - set(known))])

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
            listed = [word for word in self.words if not re.fullmatch(r"loc\d{4}", word)][:_LISTED_WORDS]
            raise UnknownWord(f"the model does not know the word {unknown[0][:40]!r}; it knows: {' '.join(listed)}")
        return [self._ids[word] for word in words]

    def prompt(self, text: str, bins: np.ndarray | None, answer: Answer) -> list[int]:
        state = [] if bins is None else (self.first_state_token + np.arange(len(bins)) * STATE_BINS + bins + 1).tolist()
        mark = f"<{answer}>"
        return [BOS, *state, *self.encode(text), *([self._ids[mark]] if mark in self._ids else self.encode(answer))]

    def decode(self, tokens: Sequence[int]) -> str:
        return " ".join(self._pieces[token] if token < len(self._pieces) else "<state>" for token in tokens)

    def content(self) -> bytes:
        return f"{json.dumps(self.words)}\n".encode()


def read_tokenizer(path: Path) -> Tokenizer:
    try:
        if path.name == WordTokenizer.FILE:
            return WordTokenizer(json.loads(path.read_bytes()))
        return JsonTokenizer(path) if path.suffix == ".json" else SentencePieceTokenizer(path)
    except Exception as error:  # the `tokenizers` package raises nothing narrower
        raise Pi05Error(f"{path}: {error}") from None
