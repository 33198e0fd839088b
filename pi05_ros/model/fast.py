"""FAST: an action chunk as a short run of tokens, by a cosine transform and byte-pair encoding."""

from collections.abc import Iterable, Sequence

import numpy as np
import tokenizers
from scipy.fft import dct, idct

from pi05_ros.errors import Pi05Error

SCALE = 10
_BYTES = 256
_LARGEST = 0xD800 // 2 - 1  # coefficient that has a Unicode character

Merge = tuple[int, int]


class Fast:
    """Tokens 0 to 255 are bytes. Each later one stands for the two earlier tokens of one of `merges`."""

    def __init__(self, merges: Iterable[Sequence[int]]) -> None:
        self.merges = [(first, second) for first, second in merges]
        self._pieces = [bytes([byte]) for byte in range(_BYTES)]
        for first, second in self.merges:
            self._pieces.append(self._pieces[first] + self._pieces[second])
        self.size = len(self._pieces)
        names = [piece.decode("latin-1") for piece in self._pieces]
        model = tokenizers.models.BPE(
            {name: token for token, name in enumerate(names)},
            [(names[first], names[second]) for first, second in self.merges],
        )
        self._tokenizer = tokenizers.Tokenizer(model).compile()

    @classmethod
    def fit(cls, chunks: Iterable[np.ndarray], size: int) -> "Fast":
        """Merges the commonest pair in `chunks`, until there are `size` tokens or no pair repeats."""
        tokens = np.concatenate([[*_spelled(chunk), -1] for chunk in chunks])
        merges: list[Merge] = []
        for new in range(_BYTES, size):
            pairs = np.where(np.minimum(tokens[:-1], tokens[1:]) < 0, -1, tokens[:-1] * new + tokens[1:])
            counts = np.bincount(pairs[pairs >= 0], minlength=1)
            if counts[best := int(counts.argmax())] < 2:
                break
            merges.append(divmod(best, new))
            # In a run of one token, only every other pair can merge.
            places = np.flatnonzero(pairs == best)
            run_starts = np.maximum.accumulate(np.where(np.diff(places, prepend=-2) > 1, places, 0))
            places = places[(places - run_starts) % 2 == 0]
            tokens[places] = new
            tokens = np.delete(tokens, places + 1)
        return cls(merges)

    def encode(self, chunk: np.ndarray) -> list[int]:
        """`chunk` is (steps, dimensions), normalised and not padded."""
        return [int(token) for token in self._tokenizer.encode(_spelled(chunk).decode("latin-1")).ids]

    def decode(self, tokens: Sequence[int], steps: int, dimensions: int) -> np.ndarray:
        """Raises unless `tokens` spell a whole chunk, since a guess such as zeros would mean a mid-range pose."""
        if unknown := [token for token in tokens if not 0 <= token < self.size]:
            raise Pi05Error(f"{unknown[0]} is not one of the {self.size} FAST tokens")
        try:
            codes = np.array([ord(it) for it in b"".join(self._pieces[token] for token in tokens).decode()], int)
        except UnicodeDecodeError:
            raise Pi05Error("the FAST tokens break off within a coefficient") from None
        if len(codes) != steps * dimensions:
            raise Pi05Error(f"the FAST tokens hold {len(codes)} coefficients, not {steps} × {dimensions}")
        return idct(((codes >> 1) ^ -(codes & 1)).reshape(steps, dimensions) / SCALE, axis=0, norm="ortho")

    def report(self, chunks: Sequence[np.ndarray]) -> dict[str, float]:
        """Tokens a chunk, values a token, and the round trip's error in normalised units."""
        encoded = [self.encode(chunk) for chunk in chunks]
        errors = np.concatenate(
            [(self.decode(it, *chunk.shape) - chunk).ravel() for it, chunk in zip(encoded, chunks, strict=True)]
        )
        count = sum(map(len, encoded))
        return {
            "tokens": count / len(chunks),
            "compression": len(errors) / count,
            "rms_error": float(np.sqrt(np.mean(errors**2))),
            "max_error": float(np.abs(errors).max()),
        }


def _spelled(chunk: np.ndarray) -> bytes:
    """Low frequencies first, as the UTF-8 of one character a coefficient: 0, -1, 1, -2 are characters 0, 1, 2, 3."""
    coefficients = np.rint(SCALE * dct(chunk, axis=0, norm="ortho")).ravel()
    if not np.abs(coefficients).max() <= _LARGEST:
        raise Pi05Error("a chunk is not finite, or lies hundreds of times outside the range of the others")
    whole = coefficients.astype("<i4")
    return ((whole << 1) ^ (whole >> 31)).tobytes().decode("utf-32-le").encode()
