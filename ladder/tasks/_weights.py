"""Rules that weigh learners by their held-out answers, of shape (learners, rows, outputs).

Each also takes the rows' targets, and how much each row counts.
"""

from collections.abc import Callable

import numpy as np

from ladder.tasks._activations import softmax

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]

#: This is added to probabilities before logarithms are taken, so that no single learner can rule
#: out a class.
_FLOOR = 1e-3
#: The pull towards equal weights, in nats. A few dozen labels cannot rank many learners.
_PULL_FOR_CLASSES, _PULL_FOR_NUMBERS = 2.0, 3.0


def for_classes(answers: np.ndarray, labels: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the likeliest weights under a gamma prior. Their sum calibrates the answers."""
    logs, rows = floored_logs(answers), np.arange(len(labels))
    given = logs[:, rows, labels] @ counts

    def log_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed = softmax(np.tensordot(weights, logs, 1))
        slopes = np.tensordot(logs, mixed * counts[:, None], 2) - given
        return -np.log(mixed[rows, labels] + 1e-300) @ counts, slopes

    return _likeliest(log_loss, len(answers), _PULL_FOR_CLASSES)


def for_parts(answers: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return weights for numbers from learners of different columns, whose effects add up."""

    def log_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        errors = weights @ answers[..., 0] - targets
        squares, total = counts @ np.square(errors) + 1e-12, counts.sum()
        return total / 2 * np.log(squares), total * answers[..., 0] @ (counts * errors) / squares

    return _likeliest(log_loss, len(answers), _PULL_FOR_NUMBERS)


def for_numbers(answers: np.ndarray, targets: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the likeliest weights for averaging numbers. They add up to 1."""
    errors = answers[..., 0] - targets
    products = errors * counts @ errors.T + 1e-12

    def log_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        squares, total = weights @ products @ weights, weights.sum()
        value = counts.sum() / 2 * np.log(squares / total**2)
        return value, counts.sum() * (products @ weights / squares - 1 / total)

    weights = _likeliest(log_loss, len(answers), _PULL_FOR_NUMBERS)
    return weights / weights.sum()


def for_tags(
    answers: np.ndarray, has: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights of the log-odds, and an offset for each tag that makes it as common as it is."""
    from scipy.special import expit

    logs, total = log_odds(answers), counts.sum() + 1e-12
    means = np.einsum("lrt,r->lt", logs, counts) / total
    logs, offsets = logs - means[:, None], np.zeros(has.shape[1])

    def log_loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = np.tensordot(weights, logs, 1)
        # Newton's method, with a row of each kind added so that no tag is ruled out.
        for _ in range(20):
            chances, usual = expit(scores + offsets), expit(offsets)
            slope = counts @ (chances - has) + usual - 0.5
            curve = counts @ (chances * (1 - chances)) + usual * (1 - usual)
            offsets[:] -= (slope / curve).clip(-2, 2)
        scores += offsets
        value = counts @ (np.logaddexp(0, scores) - has * scores).sum(axis=1)
        value += (np.logaddexp(0, offsets) - offsets / 2).sum()
        return value, np.tensordot(logs, (expit(scores) - has) * counts[:, None], 2)

    log_loss(weights := _likeliest(log_loss, len(answers), _PULL_FOR_CLASSES))
    return weights, offsets - weights @ means


def log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.log((probabilities + _FLOOR) / (1 - probabilities + _FLOOR))


def floored_logs(probabilities: np.ndarray) -> np.ndarray:
    """Return the logarithms of probabilities, none of which is taken to be 0."""
    return np.log(probabilities + _FLOOR / probabilities.shape[-1])


def _likeliest(log_loss: Loss, count: int, pull: float) -> np.ndarray:
    from scipy.optimize import minimize

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = log_loss(weights := np.exp(logs))
        prior = pull * (weights - logs / count).sum()
        return value + prior, (slopes + pull) * weights - pull / count

    start = np.full(count, -np.log(count))
    return np.exp(minimize(cost, start, jac=True, method="L-BFGS-B", bounds=[(-12, 4)] * count).x)
