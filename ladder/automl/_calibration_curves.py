"""How the chance of an event follows a model's probability of it, as far as held-out labels show.

A few dozen labels say little by counting alone. So the chance is modelled as
`slips + (1 - slips) * sigmoid(offset + slope * logit(probability))`, with a prior that takes the
probability to be roughly right, and the held-out labels correct that. Averaging such curves over
unlabelled rows is a Bayesian form of prediction-powered inference (Angelopoulos et al. 2023).
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

_OFFSETS, _LOG_SLOPES = np.linspace(-3, 3, 49), np.linspace(-2, 1, 19)
_OFFSET_SPREAD, _LOG_SLOPE_SPREAD = 0.8, 0.5
#: The share of rows that are wrong at any confidence, and the prior of each.
_SLIPS = {0: 0.4, 0.005: 0.2, 0.01: 0.14, 0.02: 0.1, 0.04: 0.08, 0.08: 0.05, 0.16: 0.02, 0.4: 0.01}
#: Rows that were picked as hard get an offset of their own, on top of the curve's.
_PICKED_OFFSETS, _PICKED_SPREAD = np.linspace(-2, 2, 17), 0.7
#: Log-odds are rounded to these, so that the time does not grow with the rows.
_BINS_A_UNIT, _FARTHEST = 4, 9
_LOG_ODDS = np.arange(-_FARTHEST * _BINS_A_UNIT, _FARTHEST * _BINS_A_UNIT + 1) / _BINS_A_UNIT
_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class CalibrationCurves:
    """Many curves, each with the probability that it is the true one.

    Attributes:
        chances: For each curve, the chance of the event in each bin of log-odds.
    """

    chances: np.ndarray
    posterior: np.ndarray

    @classmethod
    def of_errors(
        cls,
        confidences: np.ndarray,
        wrong: np.ndarray,
        weights: np.ndarray,
        is_picked: np.ndarray | None = None,
    ) -> Self:
        """Return the curves of the chance that an answer is wrong. They take `1 - confidence`.

        Args:
            weights: How much each held-out row counts.
            is_picked: Which rows were picked as hard, and not drawn at random.
        """
        return cls._fitted(1 - confidences, wrong, weights, is_picked, _SLIPS)

    @classmethod
    def of_class(cls, probabilities: np.ndarray, has: np.ndarray, weights: np.ndarray) -> Self:
        """Return the curves of the chance that a row has one class or tag."""
        return cls._fitted(probabilities, has, weights, None, {0: 1})

    @classmethod
    def _fitted(
        cls,
        probabilities: np.ndarray,
        happened: np.ndarray,
        weights: np.ndarray,
        is_picked: np.ndarray | None,
        slip_priors: Mapping[float, float],
    ) -> Self:
        grids = np.meshgrid(_OFFSETS, _LOG_SLOPES, range(len(slip_priors)))
        offsets, log_slopes, places = (grid.reshape(-1, 1) for grid in grids)
        slips, prior = np.array(list(slip_priors.items())).T[:, places]

        def chances(extra_offset: float) -> np.ndarray:
            odds = np.exp(offsets + extra_offset + np.exp(log_slopes) * _LOG_ODDS)
            return (slips + (1 - slips) * odds / (1 + odds)).clip(1e-9, 1 - 1e-9)

        def log_likelihood(curves: np.ndarray, counted: np.ndarray) -> np.ndarray:
            yes, no = (histogram(probabilities, counted * rows) for rows in (happened, ~happened))
            return np.log(curves) @ yes + np.log1p(-curves) @ no

        away = np.square(offsets / _OFFSET_SPREAD) + np.square(log_slopes / _LOG_SLOPE_SPREAD)
        logs, curves = (np.log(prior) - away / 2)[:, 0], chances(0)
        if is_picked is None or not is_picked.any():
            logs += log_likelihood(curves, weights)
        else:
            logs += log_likelihood(curves, weights * ~is_picked)
            logs += np.logaddexp.reduce(
                [
                    log_likelihood(chances(extra), weights * is_picked)
                    - (extra / _PICKED_SPREAD) ** 2 / 2
                    for extra in _PICKED_OFFSETS
                ]
            )
        posterior = np.exp(logs - logs.max())
        return cls(curves, posterior / posterior.sum())

    def at(self, probabilities: np.ndarray) -> np.ndarray:
        """Return each curve's chance for each of these probabilities."""
        return self.chances[:, _bins(probabilities)]

    def count(self, rows: np.ndarray) -> tuple[float, float, float]:
        """Return on how many rows the event is expected, and the ends of a 95% interval.

        Args:
            rows: The `histogram` of their probabilities.
        """
        means, variances = self.chances @ rows, self.chances * (1 - self.chances) @ rows
        rng = np.random.RandomState(0)
        curves = rng.choice(len(means), _DRAWS, p=self.posterior)
        draws = means[curves] + np.sqrt(variances[curves]) * rng.randn(_DRAWS)
        low, high = np.quantile(draws, [0.025, 0.975]).clip(0, rows.sum())
        return float(self.posterior @ means), float(low), float(high)


def histogram(probabilities: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Return how many of these probabilities fall into each bin of log-odds."""
    return np.bincount(_bins(probabilities), weights, len(_LOG_ODDS))


def _bins(probabilities: np.ndarray) -> np.ndarray:
    bounded = probabilities.clip(1e-9, 1 - 1e-9)
    log_odds = (np.log(bounded) - np.log1p(-bounded)).clip(-_FARTHEST, _FARTHEST)
    return ((log_odds + _FARTHEST) * _BINS_A_UNIT).round().astype(int)
