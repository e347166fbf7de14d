"""A Gaussian process with a Matérn kernel, whose length scales the labels choose."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from ladder.data import block_rows
from ladder.learners._base import SampleLearner
from ladder.learners._neighbours import matern
from ladder.tasks import softmax

#: Classes are fitted as one-hot numbers, which this turns into log-odds of about the right size.
_SHARPNESS = 5.0
_LABELS_FOR_SCALES = 400
#: The prior's spread of each feature's log scale. Classes tell less than numbers do.
_FREEDOM_FOR_CLASSES, _FREEDOM_FOR_NUMBERS = 0.4, 0.7
#: The means and spreads of the priors on the log of the common scale and of the noise.
_PRIOR_MEANS, _PRIOR_SPREADS = (0.0, -3.0), (1.5, 2.5)


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    """A fitted Gaussian process.

    Its scores are `offset + matern(x * scales, centres) @ coefficients`.
    """

    kind = "kernel"
    scales: np.ndarray
    centres: np.ndarray
    coefficients: np.ndarray
    offset: np.ndarray

    def answers(self, x: np.ndarray) -> np.ndarray:
        scores = [
            matern((x[rows] * self.scales).astype(np.float32), self.centres)[0] @ self.coefficients
            for rows in block_rows((len(x), len(self.centres)), 1 << 17)
        ]
        total = self.offset + np.concatenate(scores)
        return softmax(_SHARPNESS * total) if total.shape[1] > 1 else total


class KernelLearner(SampleLearner):
    def _fit(self, x: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        freedom = _FREEDOM_FOR_CLASSES if targets.shape[1] > 1 else _FREEDOM_FOR_NUMBERS
        freedom *= self.sample.part == "columns"  # A vector's axes have no meaning of their own.
        self.process_ = fit_kernel(x, targets, weights, self.sample.variances.sum(), freedom)

    def _answers(self, x: np.ndarray) -> np.ndarray:
        return self.process_.answers(x)


def fit_kernel(
    x: np.ndarray, targets: np.ndarray, weights: np.ndarray, variance: float, freedom: float = 0.0
) -> GaussianProcess:
    """Fit a Gaussian process, choosing its length scales and noise by the marginal likelihood.

    `variance` is the sum of the features' variances. `freedom` is the prior's spread of each
    feature's log scale; at 0, all features share one scale.
    """
    unit, offset = 1 / (1.5 * np.sqrt(variance) or 1), np.average(targets, 0, weights)
    num_scales = x.shape[1] if freedom else 0
    means = np.array([*_PRIOR_MEANS, *[0] * num_scales])
    spreads = np.array([*_PRIOR_SPREADS, *[freedom] * num_scales])

    def scales_and_noise(logs: np.ndarray) -> tuple[np.ndarray, float]:
        return unit * np.exp(logs[0] + (logs[2:] if num_scales else 0 * x[0])), np.exp(
            logs[1]
        ) + 1e-5

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        scales, noise = scales_and_noise(logs)
        first_rows = slice(_LABELS_FOR_SCALES)
        value, by_scale, by_noise = _log_loss(
            x[first_rows] * scales, targets[first_rows] - offset, noise
        )
        gradient = np.array([by_scale.sum(), by_noise * np.exp(logs[1]), *by_scale[:num_scales]])
        away = (logs - means) / spreads
        return value + away @ away / 2, gradient + away / spreads

    bounds = [(-3, 3), (-9, 3), *[(-4, 3)] * num_scales]
    options = {"maxiter": 30, "ftol": 1e-5}
    best = minimize(cost, means, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x
    scales, noise = scales_and_noise(best)
    centres = (x * scales).astype(np.float32)
    covariance = matern(*[centres.astype(float)] * 2)[0] + np.diag(noise / weights)
    coefficients = cho_solve(cho_factor(covariance), targets - offset)
    return GaussianProcess(scales, centres, coefficients, offset)


def _log_loss(x: np.ndarray, y: np.ndarray, noise: float) -> tuple[float, np.ndarray, float]:
    """Minus the log evidence at the best amplitude; its slopes in each log scale and the noise."""
    count, outputs = len(x), max(1, y.shape[1] - 1)
    similarity, slope = matern(x, x)
    factor = cho_factor(similarity + noise * np.eye(count), check_finite=False)
    inverse = cho_solve(factor, np.eye(count), check_finite=False)
    solved = inverse @ y
    misfit = (solved * y).sum() + 1e-12
    value = outputs * (np.log(np.diag(factor[0])).sum() + count / 2 * np.log(misfit))
    by_entry = outputs / 2 * (inverse - count / misfit * solved @ solved.T)
    pull = by_entry * slope
    by_scale = 4 * (x * (x * pull.sum(axis=1, keepdims=True) - pull @ x)).sum(axis=0)
    return value, by_scale, np.trace(by_entry)
