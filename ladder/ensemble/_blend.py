"""Fitted learners, combined by weights that held-out labels choose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ladder.base import BadInput, StateDict
from ladder.data import Rows, subset
from ladder.ensemble._estimate import judge
from ladder.ensemble._estimate_numbers import judge_numbers
from ladder.ensemble._folds import Folds
from ladder.learners import Inference, Predictor, TrainingData
from ladder.tasks import Regression


class Member(NamedTuple):
    predictor: Predictor
    weight: float = 1.0


@dataclass(frozen=True, eq=False)
class Blend:
    members: Sequence[Member]

    def predict(self, x: Rows, inference: Inference) -> np.ndarray:
        """The weighted mean of the members' answers."""
        each = [member.predictor.predict(x, inference) for member in self._counted]
        mixed = np.average(np.asarray(each, float), 0, [member.weight for member in self._counted])
        if not np.isfinite(mixed).all():
            raise BadInput(
                "The network overflows on some rows, whose values lie far outside those that it "
                "was trained on. Check their units."
            )
        return mixed / mixed.sum(1, keepdims=True) if mixed.shape[1] > 1 else mixed

    def features(self, x: Rows, inference: Inference) -> np.ndarray:
        return np.hstack([member.predictor.features(x, inference) for member in self._counted])

    @property
    def num_features(self) -> int:
        return sum(member.predictor.num_features for member in self._counted)

    @property
    def _counted(self) -> list[Member]:
        return [member for member in self.members if member.weight]


def blend_of(
    predictors: Mapping[str, Sequence[Predictor]],
    data: TrainingData,
    folds: Folds,
    inference: Inference,
) -> tuple[Blend, StateDict]:
    """The blend of each variant's predictors, and whatever held-out labels say of its error."""
    if not folds.count:
        return Blend([Member(each) for own in predictors.values() for each in own]), {}
    held = folds.assigned >= 0
    rows, assigned = data.split.labeled[held], folds.assigned[held]
    answers = {variant: np.zeros((len(rows), data.task.num_outputs)) for variant in predictors}
    for variant, own in predictors.items():
        for fold in np.unique(assigned):
            unseen = subset(data.x, rows[assigned == fold])
            answers[variant][assigned == fold] = Blend([Member(own[fold])]).predict(
                unseen, inference
            )
    if isinstance(data.task, Regression):
        weights, findings = judge_numbers(answers, data.y[rows], assigned, data.task)
    else:
        weights, findings = judge(answers, data.y[rows], assigned)
    members = [Member(each, weights[name]) for name, own in predictors.items() for each in own]
    return Blend(members), findings
