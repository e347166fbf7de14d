"""Rules that weigh learners by their held-out answers, of shape (learners, rows, outputs)."""

from collections.abc import Callable

import numpy as np

from ladder.ensemble._blend import evidence
from ladder.learners import softmax

Rule = Callable[[np.ndarray, np.ndarray], np.ndarray]

#: The pull towards equal weights, in nats. A few dozen labels cannot rank many learners.
_PULL_FOR_CLASSES, _PULL_FOR_NUMBERS = 2.0, 3.0


def powers(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The likeliest powers in a product of probabilities, under a gamma prior on each."""
    logs, rows = evidence(answers), np.arange(len(labels))
    given = logs[:, rows, labels].sum(axis=1)

    def surprise(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed = softmax(np.tensordot(weights, logs, 1))
        return -np.log(mixed[rows, labels] + 1e-300).sum(), np.tensordot(logs, mixed, 2) - given

    return _likeliest(surprise, len(answers), _PULL_FOR_CLASSES)


def factors(answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For numbers from learners that read different columns, whose effects add up."""

    def surprise(weights: np.ndarray) -> tuple[float, np.ndarray]:
        errors = weights @ answers[..., 0] - targets
        squares = errors @ errors + 1e-12
        return len(errors) / 2 * np.log(squares), len(errors) * answers[..., 0] @ errors / squares

    return _likeliest(surprise, len(answers), _PULL_FOR_NUMBERS)


def shares(answers: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For numbers, weights that add up to 1."""
    errors = answers[..., 0] - targets
    products = errors @ errors.T + 1e-12

    def surprise(weights: np.ndarray) -> tuple[float, np.ndarray]:
        squares, total = weights @ products @ weights, weights.sum()
        value = len(targets) / 2 * np.log(squares / total**2)
        return value, len(targets) * (products @ weights / squares - 1 / total)

    weights = _likeliest(surprise, len(answers), _PULL_FOR_NUMBERS)
    return weights / weights.sum()


def twin_shares(answers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For a run that names no learners: the posterior mean mixture of a ladder and its twin."""
    if len(answers) == 1:
        return np.ones(1)
    mixtures, truth = np.linspace(0, 1, 21), np.eye(answers.shape[2])[labels]
    losses = [np.square(w * answers[0] + (1 - w) * answers[1] - truth).sum() for w in mixtures]
    share = mixtures @ softmax(-np.array(losses))
    return np.array([share, 1 - share])


def _likeliest(
    surprise: Callable[[np.ndarray], tuple[float, np.ndarray]], count: int, pull: float
) -> np.ndarray:
    from scipy.optimize import minimize

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = surprise(weights := np.exp(logs))
        return value + pull * (weights - logs / count).sum(), (
            slopes + pull
        ) * weights - pull / count

    start = np.full(count, -np.log(count))
    return np.exp(minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[(-12, 4)] * count).x)
