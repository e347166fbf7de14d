"""The scikit-learn regressor."""

from typing import Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ladder.base import BadInput, UserLabels, UserRows
from ladder.estimator._base import LadderEstimator
from ladder.tasks import Regression


class LadderRegressor(RegressorMixin, LadderEstimator):
    """Predicts a number, and also learns from rows without one, marked by NaN in `y`.

    It takes the arguments and the kinds of `X` that `LadderClassifier` does.

    Attributes:
        estimate_: What held-out labels say: `estimated_rmse`, its 95% `estimated_rmse_interval`,
            and whether the `unlabeled_rows_helped`.
        n_features_in_: The size of the second axis of `X`.
        feature_names_in_: The names of its columns, if it had any.

    Examples:
        >>> X = np.random.RandomState(0).randn(200, 2)
        >>> y = np.where(np.arange(200) < 40, 100 + 10 * X[:, 0], np.nan)
        >>> model = LadderRegressor((), max_epochs=40, config={"lr": 0.05}, random_state=0)
        >>> model.fit(X, y).predict([[-1, 0], [1, 0]]).round(-1).tolist()
        [90.0, 110.0]
    """

    _task = Regression

    def fit(
        self,
        X: UserRows,
        y: UserLabels,
        sample_weight: UserLabels = None,
        groups: UserLabels = None,
    ) -> Self:
        """Learn from all rows of `X`, and from the numbers that `y` has for some.

        It takes, returns and raises as `LadderClassifier.fit` does.
        """
        if y is None:
            raise BadInput("LadderRegressor requires y to be passed, but the target y is None.")
        X, y = self._validated(X, reset=True), _as_numbers(y, warn=True)
        check_consistent_length(X, y)
        weights = self._weights(sample_weight, y)
        if np.isinf(y := np.where(weights > 0, y, np.nan)).any():
            raise BadInput("y holds infinity. Give finite numbers, and NaN for no label.")
        if np.isfinite(y).sum() < 2:
            raise BadInput("Training needs two labelled rows or more, but y has at most 1 sample.")
        task = Regression().fitted(y[~np.isnan(y)])
        self._fit(X, y, task, groups, None if sample_weight is None else weights)
        return self

    def predict(self, X: UserRows) -> np.ndarray:
        """Return a number for each row. A frame's columns are matched by name.

        Raises:
            ValueError: If `X` lacks a column, or has another shape.
        """
        return self._answers(X)[:, 0]

    def predict_interval(self, X: UserRows) -> np.ndarray:
        """Return the ends of a 90% interval for each row, of shape (N, 2). `X` is as for `predict`.

        They are NaN if no label was held out, as with `folds=0`.
        """
        return self._answers(X)[:, 1:]

    def score(self, X: UserRows, y: UserLabels, sample_weight: UserLabels = None) -> float:
        """R squared on the rows that have a label. If none has, it raises `BadInput`."""
        if not (labeled := ~np.isnan(y := _as_numbers(y))).any():
            raise BadInput("No row has a label, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labeled]
        return float(r2_score(y[labeled], self.predict(X)[labeled], sample_weight=weights))


def _as_numbers(y: UserLabels, *, warn: bool = False) -> np.ndarray:
    vector = column_or_1d(y, warn=warn)
    try:
        return vector.astype(float)
    except (TypeError, ValueError) as error:
        raise BadInput(f"y must hold numbers, and NaN for no label: {error}.") from None
