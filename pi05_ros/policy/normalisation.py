"""Robot units to the network's -1..1, and back."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

MIN_RANGE = 0.02
_NORMAL_Q99 = 2.33


@dataclass(frozen=True)
class Quantiles:
    """Maps each dimension's 1st percentile to -1 and its 99th to 1. Nothing is clipped.

    Attributes:
        epsilon: what the checkpoint's family adds to each range.
        reach: how far from 0 the training data's normalised values went, outliers aside.
    """

    q01: tuple[float, ...]
    q99: tuple[float, ...]
    epsilon: float = 1e-6
    reach: float = 1.0

    @classmethod
    def of_moments(cls, mean: Sequence[float], std: Sequence[float], epsilon: float) -> "Quantiles":
        """The same map as subtracting the mean and dividing by `std + epsilon`."""
        half = np.add(std, epsilon)
        return cls(tuple((mean - half).tolist()), tuple((mean + half).tolist()), 0.0, _NORMAL_Q99)

    @classmethod
    def identity(cls, width: int) -> "Quantiles":
        """For values that are not normalised, or whose statistics are not known."""
        return cls((-1.0,) * width, (1.0,) * width, 0.0, math.inf)

    @classmethod
    def fit(cls, values: np.ndarray, outliers: float = 0.01) -> "Quantiles":
        """From (..., dimensions), of which the share `outliers` falls past each end.

        A joint that hardly moved gets `MIN_RANGE`, lest sensor noise fill its range.
        """
        low, high = np.quantile(values.reshape(-1, values.shape[-1]), [outliers, 1 - outliers], axis=0)
        widen = np.maximum(MIN_RANGE - (high - low), 0) / 2
        return cls(tuple((low - widen).tolist()), tuple((high + widen).tolist()))

    def covering(self, other: "Quantiles") -> "Quantiles":
        """Widened to `other`'s range, in the leading dimensions that both have."""
        low, high = (
            (*map(outer, ours, theirs), *ours[len(theirs) :])
            for outer, ours, theirs in ((min, self.q01, other.q01), (max, self.q99, other.q99))
        )
        return replace(self, q01=low, q99=high)

    def span(self) -> np.ndarray:
        return np.maximum(np.subtract(self.q99, self.q01) + self.epsilon, 1e-8)

    def normalise(self, values: np.ndarray) -> np.ndarray:
        return 2 * (values - np.array(self.q01)) / self.span() - 1

    def unnormalise(self, values: np.ndarray) -> np.ndarray:
        return (values + 1) / 2 * self.span() + np.array(self.q01)
