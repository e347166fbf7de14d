"""Arithmetic that the featurizers share."""

import numpy as np

FARTHEST = 1e6  # In standard deviations. It keeps an outlier from overflowing the network.


def standardised(
    values: np.ndarray, centre: np.ndarray, spread: np.ndarray, fill: np.ndarray
) -> np.ndarray:
    values -= centre
    values /= spread
    np.copyto(values, fill, where=np.isnan(values))
    return bounded(values)


def bounded(values: np.ndarray) -> np.ndarray:
    return np.clip(values, -FARTHEST, FARTHEST, out=values).astype(np.float32)
