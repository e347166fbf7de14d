"""The ways in which learners' outputs, of shape (learners, rows, width), are put together."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladder.tasks._activations import sigmoid, softmax
from ladder.tasks._weights import floored_logs, log_odds

_COVERAGE = 0.9
#: A learner with less of the weight is not worth the time that it takes to answer.
_LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Mixture(ABC):
    """A weight for each learner, and the rule that combines their outputs by those."""

    weights: np.ndarray

    @abstractmethod
    def combine(self, outputs: np.ndarray) -> np.ndarray:
        """Return the blend's outputs."""

    def with_intervals(
        self, outputs: np.ndarray, held_out: np.ndarray, y: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Return the mixture and its `held_out` outputs with intervals, if it gives any."""
        return self, held_out

    def widening(self, factor: float) -> np.ndarray | None:
        """Return what to add to the outputs to make their intervals wider, if they have any."""
        return None

    def of_weighted(self) -> Self:
        """Return the mixture of only those learners that have any weight."""
        return replace(self, weights=self.weights[self.weights > 0])


class ProductOfProbabilities(Mixture):
    """Probabilities are multiplied, each to the power of its weight."""

    def combine(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(np.tensordot(self.weights, floored_logs(outputs), 1))


@dataclass(frozen=True, eq=False)
class SumOfLogOdds(Mixture):
    """Each column's log-odds are added up, with an offset of its own."""

    offsets: np.ndarray

    def combine(self, outputs: np.ndarray) -> np.ndarray:
        return sigmoid(np.tensordot(self.weights, log_odds(outputs), 1) + self.offsets)


@dataclass(frozen=True, eq=False)
class WeightedSum(Mixture):
    """Numbers are added up. A second output is the log of half a conformal interval.

    Attributes:
        margin: Half an interval is `margin[0] + margin[1] *` the learners' disagreement.
    """

    margin: tuple[float, float] | None = None

    def combine(self, outputs: np.ndarray) -> np.ndarray:
        return self._with_margin(np.tensordot(self.weights, outputs, 1), outputs)

    def with_intervals(
        self, outputs: np.ndarray, held_out: np.ndarray, y: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        if not len(y):
            return self, held_out
        errors, spread = abs(held_out[:, 0] - y), self._disagreement(outputs)[:, 0]
        base = spread.mean() + errors.mean() / 2 + 1e-9
        factor = max(conformal_quantile(errors / (base + spread), _COVERAGE), 1e-6)
        mixture = replace(self, margin=(factor * base, factor))
        return mixture, mixture._with_margin(held_out, outputs)

    def widening(self, factor: float) -> np.ndarray | None:
        return np.array([0, math.log(factor)]) if self.margin else None

    def _with_margin(self, mixed: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        if self.margin is None:
            return mixed
        half = self.margin[0] + self.margin[1] * self._disagreement(outputs)
        return np.hstack([mixed, np.log(half)])

    def _disagreement(self, outputs: np.ndarray) -> np.ndarray:
        """The weighted standard deviation of the learners' numbers, of shape (rows, 1)."""
        shares = self.weights / self.weights.sum()
        mean = np.tensordot(shares, outputs, 1)
        return np.sqrt(np.tensordot(shares, np.square(outputs - mean), 1))


def conformal_quantile(scores: np.ndarray, share: float) -> float:
    """Return the bound that a new score stays within with probability `share`.

    With too few scores for that guarantee, the largest score is returned.
    """
    return float(np.sort(scores)[min(len(scores), math.ceil(share * (len(scores) + 1))) - 1])


def pruned(weights: np.ndarray) -> np.ndarray:
    """Return the weights with the negligible ones set to 0, rescaled to the same sum."""
    kept = weights * (weights >= min(_LEAST_SHARE * weights.sum(), weights.max()))
    return kept * weights.sum() / kept.sum()
