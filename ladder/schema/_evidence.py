"""What held-out labels say of a column: whether the model needs it, given the other columns."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from ladder.columns import ArrayType, ColumnType, Context, arranged, rough_ngrams
from ladder.data import sketch
from ladder.table import Column, Notices, hashed_texts, loosely
from ladder.tasks import Task

_MOST_ROWS, _FEWEST_ROWS, _MOST_COLUMNS = 2000, 20, 500
_ROWS_FOR_NEED, _TREES = 1000, 50
#: A column is needed if it removes this share of the squared error, by so many standard errors.
_LEAST_GAIN, _STANDARD_ERRORS = 0.08, 2.5
_DISTINCT_SHARE = 0.3
_PENALTIES = (0.3, 1.0, 3.0, 10.0)


class Sampler:
    """Gives quick features of some of a table's rows, whatever the order of its rows or columns."""

    def __init__(self, context: Context, types: Mapping[str, ColumnType]) -> None:
        self._context, self._table = context, context.table
        self._types = {name: types[name] for name in sorted(types, key=loosely)[:_MOST_COLUMNS]}

    @property
    def keys(self) -> np.ndarray:
        """A hash of each row's cells."""
        return self._table.cell_keys

    def sample(self, eligible: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return some of the eligible rows, and their features."""
        rows = self.shuffled(eligible)[:_MOST_ROWS]
        return rows, self.features(rows)

    def shuffled(self, eligible: np.ndarray) -> np.ndarray:
        """Return the eligible rows in an order that follows from their cells."""
        rows = np.flatnonzero(eligible)
        return rows[np.argsort(self.keys[rows], kind="stable")]

    def features(self, rows: np.ndarray, without: str | None = None) -> np.ndarray:
        """Return the features of some rows, from all columns or from all but one."""
        parts = [np.zeros((len(rows), 1))]
        for name, kind in self._types.items():
            if isinstance(kind, ArrayType):
                if array := kind.array_in(self._table):
                    x = arranged(array, kind.layout, self._table.places, Notices(silent=True))
                    in_order, places = np.unique(rows, return_inverse=True)
                    values = sketch(x, in_order)[places].astype(float)
                    parts.append(_standardised(np.nan_to_num(values)))
            elif name != without:
                (column,) = self._table.require([name])
                parts.append(kind.rough_features(column, rows, self._context))
        return np.hstack(parts, dtype=np.float32)


class HeldOutCheck:
    """Tells whether a column explains what a forest of the other columns gets wrong."""

    def __init__(self, sampler: Sampler, task: Task, targets: np.ndarray) -> None:
        self._sampler, self._task, self._targets = sampler, task, targets

    def needs_values(
        self, column: Column, among: np.ndarray | None = None, groups: np.ndarray | None = None
    ) -> bool:
        """Return whether sharing a value of this column predicts what the other columns miss.

        Args:
            among: The rows whose values are in question, if not all.
            groups: A number for each row. Only one row of a group is evidence.
        """
        texts, codes = column.present
        codes = np.where((codes > 0) & (True if among is None else among), codes, -1)
        # All the labels of a value are taken together, or a large table's sample would part them.
        rows = self._labeled
        if groups is not None:
            rows = rows[np.sort(np.unique(groups[rows], return_index=True)[1])]
        ranks = np.where(
            codes[rows] < 0, self._sampler.keys[rows], hashed_texts(texts)[codes[rows]]
        )
        rows = rows[np.argsort(ranks, kind="stable")[:_ROWS_FOR_NEED]]
        same = (codes[rows, None] == codes[rows]) & (codes[rows] >= 0)
        return self._helps(column.name, rows, same.astype(float))

    def needs_features(self, column: Column, kind: ColumnType | None, context: Context) -> bool:
        """Return whether similarity in this column predicts what the other columns miss.

        Args:
            kind: How it is read. With None, cells are alike if their letters are.
        """
        rows = self._labeled[:_ROWS_FOR_NEED]
        if len(rows) < _FEWEST_ROWS:
            return False
        if kind is None:
            x = rough_ngrams(column.take(rows).present.by_row())
        else:
            x = kind.rough_features(column, rows, context).astype(float)
        squares = np.square(x).sum(axis=1)
        distances = (squares[:, None] + squares - 2 * x @ x.T).clip(0)
        widths = (np.median(distances) + 1e-9) * np.array([1.0, 0.05])
        return self._helps(
            column.name, rows, np.mean([np.exp(-distances / w) for w in widths], axis=0)
        )

    @cached_property
    def _labeled(self) -> np.ndarray:
        return self._sampler.shuffled(self._task.has_label(self._targets))

    def _helps(self, name: str, rows: np.ndarray, kernel: np.ndarray) -> bool:
        if len(rows) < _FEWEST_ROWS or not np.ptp(y := self._task.as_matrix(self._targets[rows])):
            return False
        x = self._sampler.features(rows, without=name)
        # Duplicate rows would predict each other, so one of each is kept, unless the other columns
        # have too few values to tell real duplicates.
        if len(np.unique(x, axis=0)) > _DISTINCT_SHARE * len(x):
            firsts = np.sort(np.unique(self._sampler.keys[rows], return_index=True)[1])
            x, y, kernel = x[firsts], y[firsts], kernel[np.ix_(firsts, firsts)]
        residuals = y - _out_of_bag(x, y)
        residuals -= residuals.mean(axis=0)
        # A column may matter by itself, or by how another column's effect depends on it.
        products = x @ x.T / (np.square(x).sum(axis=1).mean() + 1e-9)
        plain = np.square(residuals).sum(axis=1)
        # The baseline includes a linear fit of the other columns, so that this column gets no
        # credit for what they explain.
        without = min([plain, *_held_out_errors(products, residuals)], key=np.sum)
        return _lowers(kernel, residuals, plain) or _lowers(kernel * products, residuals, without)


def _out_of_bag(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import ExtraTreesRegressor

    options = {"max_features": min(x.shape[1], 32), "min_samples_leaf": 5, "random_state": 0}
    forest = ExtraTreesRegressor(_TREES, bootstrap=True, oob_score=True, **options)
    # The commonest outputs are enough to show a need, and hundreds of them would be slow.
    fitted = np.sort(np.argsort(-y.var(axis=0), kind="stable")[:20])
    predictions = y.copy()
    forest.fit(x, y[:, fitted] if len(fitted) > 1 else y[:, 0])
    predictions[:, fitted] = forest.oob_prediction_.reshape(len(y), -1)
    return predictions


def _held_out_errors(kernel: np.ndarray, residuals: np.ndarray) -> Iterator[np.ndarray]:
    """Yield for some penalties each row's squared error by kernel ridge regression on the rest."""
    strengths, axes = np.linalg.eigh(kernel)
    along = axes.T @ residuals
    for penalty in _PENALTIES:
        inverse = 1 / (strengths.clip(0) + penalty)
        errors = axes @ (inverse[:, None] * along) / (np.square(axes) @ inverse)[:, None]
        yield np.square(errors).sum(axis=1)


def _lowers(kernel: np.ndarray, residuals: np.ndarray, before: np.ndarray) -> bool:
    """Return whether a kernel clearly lowers the rows' squared errors from those `before`."""
    for errors in _held_out_errors(kernel, residuals):
        gains = before - errors
        is_clear = gains.mean() > _STANDARD_ERRORS * gains.std() / len(gains) ** 0.5
        if is_clear and gains.sum() > _LEAST_GAIN * before.sum():
            return True
    return False


def _standardised(x: np.ndarray) -> np.ndarray:
    spreads = x.std(axis=0)
    return (x - x.mean(axis=0)) / (spreads + 0.1 * spreads.mean() + 1e-30)
