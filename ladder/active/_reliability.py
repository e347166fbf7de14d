"""How many of the surest rows can be filled within a target error.

A few dozen labels cannot bound an error of 5% by counting. So the chance that a row is wrong is
modelled as `slips + (1 - slips) * sigmoid(-(offset + slope * logit(confidence)))`, with a prior
that takes the confidence to be roughly right, and the held-out labels correct that.
"""

import numpy as np
from scipy.special import expit, logit, ndtr

from ladder.automl import HeldOut
from ladder.tasks import Task

CONFIDENCE = 0.9
_OFFSETS, _LOG_SLOPES = np.linspace(-3, 3, 25), np.linspace(-2, 1, 16)
_OFFSET_SPREAD, _LOG_SLOPE_SPREAD = 0.8, 0.5
#: The share of rows that are wrong at any confidence, and the prior of each.
_SLIPS = {
    0.0: 0.4,
    0.005: 0.2,
    0.01: 0.14,
    0.02: 0.1,
    0.04: 0.08,
    0.08: 0.05,
    0.16: 0.02,
    0.4: 0.01,
}
_STEPS = 200


def within_target(task: Task, confidence: np.ndarray, held: HeldOut, target: float) -> float:
    """Return the lowest confidence above which held-out labels promise the target error."""
    counted = held.weights > 0
    answers, targets = held.answers[counted], held.labels[counted]
    evidence = task.confidences(answers), task.are_wrong(answers, targets), held.weights[counted]
    return least_confidence(confidence, *evidence, target)


def least_confidence(
    confidence: np.ndarray, held: np.ndarray, wrong: np.ndarray, weights: np.ndarray, target: float
) -> float:
    """The lowest `confidence` above which the error meets the target, at `CONFIDENCE`.

    `held` are the held-out rows' confidences, and `weights` how much each of them counts.
    """
    offsets, log_slopes, places = (
        grid.reshape(-1, 1) for grid in np.meshgrid(_OFFSETS, _LOG_SLOPES, range(len(_SLIPS)))
    )
    slips, prior = np.array(list(_SLIPS.items())).T[:, places]

    def risk(values: np.ndarray) -> np.ndarray:
        odds = offsets + np.exp(log_slopes) * logit(values.clip(1e-4, 1 - 1e-4))
        return (slips + (1 - slips) * expit(-odds)).clip(1e-9, 1 - 1e-9)

    if not len(confidence) or not weights.any():
        return np.inf
    away = np.square(offsets / _OFFSET_SPREAD) + np.square(log_slopes / _LOG_SLOPE_SPREAD)
    logs = np.log(abs(~wrong - risk(held))) @ weights + (np.log(prior) - away / 2)[:, 0]
    posterior = np.exp(logs - logs.max())
    parts = np.array_split(np.sort(confidence)[::-1], min(_STEPS, len(confidence)))
    sizes, lowest = np.array([(len(part), part[-1]) for part in parts]).T
    errors, counts = (risk(lowest) * sizes).cumsum(axis=1), sizes.cumsum()
    within = ndtr((np.floor(target * counts) + 0.5 - errors) / np.sqrt(errors))
    meets = np.flatnonzero(posterior @ within / posterior.sum() >= CONFIDENCE)
    # Rows of equal confidence are filled together.
    meets = meets[(confidence >= lowest[meets, None]).sum(axis=1) <= counts[meets] + sizes[0]]
    return float(lowest[meets[-1]]) if len(meets) else np.inf
