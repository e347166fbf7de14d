"""The learners' answers put together, with weights that the held-out labels choose."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ladder.automl._folds import Folds
from ladder.automl._members import Member, workers
from ladder.automl._subjects import effective_count
from ladder.automl._weights import Rule, for_classes, for_numbers, for_parts, pooled
from ladder.data import Rows

_COVERAGE = 0.9
#: A learner with less of the weight is not worth the time that it takes to answer.
_LEAST_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Blend:
    """It answers with probabilities; or with a scaled number, and the log of half its interval.

    Attributes:
        held_out: Its answers for the held-out rows, each by weights chosen without its fold.
        without_unlabeled: The same, from learners that never saw the unlabelled rows.
        odds: For each class, a factor that corrects for the share of the labels that it had.
        margin: Half an interval is `margin[0] + margin[1] *` the members' disagreement.
    """

    members: Sequence[Member]
    weights: np.ndarray
    held_out: np.ndarray
    without_unlabeled: np.ndarray
    odds: np.ndarray | None = None
    margin: tuple[float, float] | None = None

    @classmethod
    def of(
        cls, members: Sequence[Member], y: np.ndarray, weights: np.ndarray, folds: Folds
    ) -> Self:
        """`y` and `weights` are those of the labelled rows."""
        each, held = np.array([member.held_out for member in members]), folds.held
        rule: Rule = for_parts if len({member.span for member in members}) > 1 else for_numbers
        counts = weights * effective_count(folds.subjects) / len(y)
        if each.shape[2] > 1:
            # No learner can name a class that its fold hid altogether, so such rows judge none.
            seen = [np.isin(y, y[folds.assigned != fold]) for fold in range(folds.count)]
            rule, counts = for_classes, counts * np.all(seen, axis=0)
        y, counts = y[held], counts[held]

        def mixed(answers: np.ndarray, own: np.ndarray) -> np.ndarray:
            return pooled(answers[:, own], _pruned(rule(answers[:, ~own], y[~own], counts[~own])))

        held_out, without = cross_fitted(members, folds, mixed)
        blend = cls(members, _pruned(rule(each, y, counts)), held_out, without)
        if each.shape[2] > 1 or not len(y):
            return blend
        # A conformal interval, which is wider where the learners disagree.
        errors, spread = abs(held_out[:, 0] - y), _disagreement(each, blend.weights)[:, 0]
        base = spread.mean() + errors.mean() / 2 + 1e-9
        factor = max(conformal_quantile(errors / (base + spread), _COVERAGE), 1e-6)
        blend = replace(blend, margin=(factor * base, factor))
        return replace(blend, held_out=blend._outputs(held_out, each, blend.weights))

    def with_odds(self, odds: np.ndarray) -> Self:
        held_out, without = (_corrected(a, odds) for a in (self.held_out, self.without_unlabeled))
        return replace(self, odds=odds, held_out=held_out, without_unlabeled=without)

    def predict(self, x: Rows) -> np.ndarray:
        counted = np.flatnonzero(self.weights)
        with workers() as pool:
            each = np.array(list(pool.map(lambda at: self.members[at].predict(x), counted)))
        return self._joined(each, self.weights[counted])

    def _joined(self, each: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self._outputs(pooled(each, weights), each, weights)

    def _outputs(self, mixed: np.ndarray, each: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.margin is None:
            return mixed if self.odds is None else _corrected(mixed, self.odds)
        half = self.margin[0] + self.margin[1] * _disagreement(each, weights)
        return np.hstack([mixed, np.log(half)])


def cross_fitted(
    members: Sequence[Member], folds: Folds, mixed: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The blend's held-out answers, and those without the unlabelled rows.

    `mixed(answers, own)` gives those of the rows `own`, by weights that the other rows choose.
    """
    parts = folds.assigned[folds.held] if folds.count > 1 else folds.subjects[folds.held] % 2

    def crossed(answers: np.ndarray) -> np.ndarray:
        found = np.zeros(answers.shape[1:])
        for own in (parts == part for part in np.unique(parts)):
            found[own] = mixed(answers, own)
        return found

    held_out = crossed(np.array([member.held_out for member in members]))
    if all(member.without_unlabeled is member.held_out for member in members):
        return held_out, held_out
    return held_out, crossed(np.array([member.without_unlabeled for member in members]))


def conformal_quantile(scores: np.ndarray, share: float) -> float:
    """A new score is at most this with probability `share`, if there are enough to tell."""
    return float(np.sort(scores)[min(len(scores), math.ceil(share * (len(scores) + 1))) - 1])


def _pruned(weights: np.ndarray) -> np.ndarray:
    kept = weights * (weights >= min(_LEAST_SHARE * weights.sum(), weights.max()))
    return kept * weights.sum() / kept.sum()


def _corrected(probabilities: np.ndarray, odds: np.ndarray) -> np.ndarray:
    return probabilities * odds / (probabilities @ odds)[:, None]


def _disagreement(each: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted standard deviation of the members' numbers, of shape (rows, 1)."""
    shares = weights / weights.sum()
    return np.sqrt(np.tensordot(shares, np.square(each - np.tensordot(shares, each, 1)), 1))
