"""How durations are summed up."""

import numpy as np
from numpy.typing import ArrayLike


def percentiles_ms(durations_s: ArrayLike) -> dict[str, float]:
    values = np.percentile(1e3 * np.asarray(durations_s), [50, 99, 100]).round(2)
    return dict(zip(("p50", "p99", "max"), values.tolist(), strict=True))
