"""The scikit-learn estimator of tags."""

from collections.abc import Collection
from typing import Self, cast

import numpy as np
from sklearn.utils import Tags as EstimatorTags

from ladder.automl import Model
from ladder.base import BadInput, UserLabels, UserRows, listed
from ladder.estimator._base import LadderEstimator
from ladder.tasks import MAX_TAGS, Tags


class LadderTagger(LadderEstimator):
    """Gives each row any number of tags, and also learns from rows whose tags are not known.

    It takes the arguments and the kinds of `X` that `LadderClassifier` does.

    Attributes:
        classes_: The tags, sorted, in the order of the columns that it predicts.
        estimate_: What held-out labels say: `estimated_f1_percent`, its 95%
            `estimated_f1_interval`, and figures `by_tag`.

    Examples:
        >>> X = np.random.RandomState(0).randn(200, 2)
        >>> y = [["east"] * int(a > 0) + ["north"] * int(b > 0) for a, b in X[:60]] + [None] * 140
        >>> model = LadderTagger(learners=["kernel"], random_state=0).fit(X, y)
        >>> model.classes_.tolist(), model.predict([[2, 2], [-2, 2]]).tolist()
        (['east', 'north'], [[1, 1], [0, 1]])
    """

    classes_: np.ndarray
    _task = Tags

    def fit(
        self,
        X: UserRows,
        y: UserLabels,
        sample_weight: UserLabels = None,
        groups: UserLabels = None,
    ) -> Self:
        """Learn from all rows of `X`, and from the tags that `y` has for some.

        `y` has a list or set of tags for each row, or None. Or it is an array or frame with a
        column of 1 and 0 for each tag, and a row of -1 or NaN for no label. The rest is as for
        `LadderClassifier.fit`.
        """
        X, (names, targets) = self._validated(X, reset=True), _as_tags(y)
        weights = self._weights(sample_weight, targets[:, 0])
        targets[weights == 0] = -1
        if not 2 <= len(names) <= MAX_TAGS or (targets[:, 0] >= 0).sum() < 2:
            raise BadInput(f"Training needs 2 to {MAX_TAGS} tags, and two labelled rows or more.")
        task = Tags(tuple(map(str, names)))
        self._fit(X, targets, task, groups, None if sample_weight is None else weights)
        self.classes_ = np.array(names)
        return self

    def predict_proba(self, X: UserRows) -> np.ndarray:
        """Return each row's probability of each of `classes_`, of shape (N, tags)."""
        return self._answers(X)

    def predict(self, X: UserRows) -> np.ndarray:
        """Return 1 where a row has a tag, and otherwise 0, of shape (N, tags)."""
        answers = self._answers(X)
        return cast(Tags, self._model.task).decisions(answers).astype(int)

    def score(self, X: UserRows, y: UserLabels) -> float:
        """F1 over all pairs of a labelled row and a tag, from 0 to 1."""
        answers = self._answers(X)
        targets = _as_tags(y, self.classes_.tolist())[1]
        if not (labeled := targets[:, 0] >= 0).any():
            raise BadInput("No row has a label, so there is nothing to score.")
        return self._model.task.scores(answers[labeled], targets[labeled])["f1_percent"] / 100

    def __sklearn_tags__(self) -> EstimatorTags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.target_tags.multi_output = True
        return tags

    def _adopt(self, model: Model) -> None:
        super()._adopt(model)
        self.classes_ = np.array(cast(Tags, model.task).names)


def _as_tags(y: UserLabels, names: list[object] | None = None) -> tuple[list[object], np.ndarray]:
    """Return the tags' names and the task's targets for `y`. Given `names`, those are the tags."""
    if len(getattr(y, "shape", ())) == 2:
        if names and (len(names) != y.shape[1] or set(getattr(y, "columns", names)) != {*names}):
            raise BadInput(f"y needs a column for each of the tags {listed(names)}.")
        if np.asarray(y).dtype.kind in "US":
            raise BadInput("An array for y holds 1 and 0. Give names as a list for each row.")
        y = y[names] if names and hasattr(y, "columns") else y
        has = np.nan_to_num(np.asarray(y, float), nan=-1)
        unknown = (has < 0).any(axis=1)
        if not np.isin(has[~unknown], (0, 1)).all() or (has[unknown] >= 0).any():
            raise BadInput("Each row of y must be all 1 and 0, or else all -1 or NaN.")
        columns = list(getattr(y, "columns", range(has.shape[1])))
        return columns, np.c_[has, -1 * unknown].astype(np.int8)
    if y is None or any(isinstance(row, str) or _is_a_class_number(row) for row in y):
        raise BadInput("Give y a list or set of tags for each row, or None for no label.")
    rows = [set(row) if isinstance(row, Collection) else None for row in y]
    names = names or sorted(set().union(*filter(None, rows)))
    targets = np.full((len(rows), len(names) + 1), -1, np.int8)
    for at, row in enumerate(rows):
        if row is not None:
            targets[at] = [*(name in row for name in names), len(row.difference(names))]
    return names, targets


def _is_a_class_number(row: object) -> bool:
    """Return whether a row's label is a bare number, other than -1 or NaN for no label."""
    return isinstance(row, int | float | np.number) and bool(row >= 0)
