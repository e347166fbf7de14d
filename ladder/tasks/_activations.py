"""From scores to probabilities, in NumPy."""

import numpy as np


def sigmoid(scores: np.ndarray) -> np.ndarray:
    """Return the probability that each score is the log-odds of."""
    return (1 + np.tanh(scores / 2)) / 2


def softmax(scores: np.ndarray) -> np.ndarray:
    """Return probabilities that add up to 1 along the last axis."""
    shares = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return shares / shares.sum(axis=-1, keepdims=True)
