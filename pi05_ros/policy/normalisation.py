"""Robot units to the network's -1..1, and back."""

from dataclasses import dataclass

import numpy as np

MIN_RANGE = 0.02


@dataclass(frozen=True)
class Quantiles:
    """Maps each dimension's 1st percentile to -1 and its 99th to 1. Nothing is clipped."""

    q01: tuple[float, ...]
    q99: tuple[float, ...]

    @classmethod
    def fit(cls, values: np.ndarray) -> "Quantiles":
        """From (..., dimensions). A joint that hardly moved gets `MIN_RANGE`, lest sensor noise fill its range."""
        low, high = np.quantile(values.reshape(-1, values.shape[-1]), [0.01, 0.99], axis=0)
        widen = np.maximum(MIN_RANGE - (high - low), 0) / 2
        return cls(tuple((low - widen).tolist()), tuple((high + widen).tolist()))

    def _span(self) -> np.ndarray:
        return np.subtract(self.q99, self.q01) + 1e-6

    def normalise(self, values: np.ndarray) -> np.ndarray:
        return 2 * (values - np.array(self.q01)) / self._span() - 1

    def unnormalise(self, values: np.ndarray) -> np.ndarray:
        return (values + 1) / 2 * self._span() + np.array(self.q01)
