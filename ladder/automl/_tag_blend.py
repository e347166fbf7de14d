"""The blend for tags: they share the learners' weights, and each has an offset and a threshold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladder.automl._blend import Blend, conformal_quantile, cross_fitted
from ladder.automl._folds import Folds
from ladder.automl._members import Member
from ladder.automl._shift import by_class
from ladder.automl._subjects import effective_count
from ladder.automl._weights import for_tags, log_odds
from ladder.base import BadInput
from ladder.config import BlendSettings
from ladder.tasks import Tags, sigmoid


@dataclass(frozen=True, eq=False)
class TagBlend(Blend):
    offsets: np.ndarray | float = 0.0

    @classmethod
    def of(
        cls, members: Sequence[Member], y: np.ndarray, weights: np.ndarray, folds: Folds
    ) -> Self:
        each, held = np.array([member.held_out for member in members]), folds.held
        counts = (weights * effective_count(folds.subjects) / len(y))[held]

        def mixed(answers: np.ndarray, own: np.ndarray) -> np.ndarray:
            return _mixed(answers[:, own], *for_tags(answers[:, ~own], y[held][~own], counts[~own]))

        held_out, without = cross_fitted(members, folds, mixed)
        shared, offsets = for_tags(each, y[held], counts)
        return cls(members, shared, held_out, without, offsets=offsets)

    def _joined(self, each: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return _mixed(each, weights, self.offsets)


def with_thresholds(
    task: Tags, held_out: np.ndarray, labels: np.ndarray, settings: BlendSettings
) -> Tags:
    """F1 is highest at a threshold of half itself (Lipton et al. 2014), which needs no label."""
    has, ranked = labels[:, :-1] > 0, np.sort(held_out.ravel())[::-1]
    expected = 2 * ranked.cumsum() / (ranked.sum() + np.arange(1, len(ranked) + 1))
    thresholds = np.full(task.num_outputs, expected.max() / 2 if len(ranked) else 0.5)
    for place, cost in by_class("error_costs", settings.error_costs, task.names).items():
        thresholds[place] = 1 / (1 + cost)
    for place, recall in by_class("min_recall", settings.min_recall, task.names).items():
        if not len(own := held_out[has[:, place], place]):
            raise BadInput(f"`min_recall` needs held-out labels of {task.names[place]!r}.")
        thresholds[place] = min(thresholds[place], -conformal_quantile(-own, recall))
    always_one = bool(len(has) and has.any(axis=1).all())
    return replace(task, thresholds=tuple(thresholds.tolist()), always_one=always_one)


def _mixed(each: np.ndarray, weights: np.ndarray, offsets: np.ndarray | float) -> np.ndarray:
    return sigmoid(np.tensordot(weights, log_odds(each), 1) + offsets)
