"""The base class of the built-in learners."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from ladder.learners._sample import Sample


class SampleLearner(BaseEstimator, ABC):
    """An estimator of classes if `y` is integers, and otherwise of a number.

    What it works out from the `sample` alone, it keeps from one `fit` to the next.
    """

    def __init__(self, sample: Sample) -> None:
        self.sample = sample

    def __sklearn_clone__(self) -> Self:
        # A real clone would lose the cached graph, and each fold would build it again.
        return self

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        targets = y[:, None].astype(float)
        if y.dtype.kind == "i":
            self.classes_, places = np.unique(y, return_inverse=True)
            targets = np.eye(len(self.classes_))[places]
        self._fit(X, targets, np.ones(len(y)) if sample_weight is None else sample_weight)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self._answers(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        answers = self._answers(X)
        return self.classes_[answers.argmax(axis=1)] if answers.shape[1] > 1 else answers[:, 0]

    @abstractmethod
    def _fit(self, x: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        """Fit to `targets`, which are one-hot rows for classes and a single column for a number."""

    @abstractmethod
    def _answers(self, x: np.ndarray) -> np.ndarray: ...
