"""From a table to unscaled numbers, by its schema. Training and predicting both use it."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ladder.base import BadInput, listed
from ladder.columns import ARRAY_VALUE, ColumnType, ContentType, Layout, arranged
from ladder.data import Rows
from ladder.labels import columns_of_fill
from ladder.schema import Schema
from ladder.table import Array, Column, Notices, Table, loosely


class Encoded(NamedTuple):
    """A table's examples in the schema's layout, and the value of white if they are pixels."""

    values: Rows
    full_scale: int | None = None


class Encoder:
    """Reads tables by a schema.

    Attributes:
        columns: The type of each named column, in the order of the encoded values.
    """

    def __init__(self, schema: Schema, *, follows_file: bool = False) -> None:
        self._schema, features = schema, schema.features
        # The columns of a signal or an image mean what they do by their order.
        by_name = {name: features[name] for name in sorted(features, key=lambda n: (loosely(n), n))}
        self.columns = features if follows_file or schema.array else by_name
        self.layout = schema.array.layout if schema.array else Layout((len(features),))

    def names_for(self, width: int) -> Sequence[str] | None:
        """Return the names of an array's columns: those that are used, or all that training had."""
        known = tuple(self._schema.features), self._schema.input_names
        return next((names for names in known if len(names) == width), None)

    def encode(
        self, table: Table, notices: Notices, *, skipped: Collection[str] = (), keep: bool = False
    ) -> Encoded:
        """Return a table's values. A column that it lacks, or a cell at fault, is refused.

        Args:
            skipped: Columns that are not read, and so may be absent.
            keep: Whether the values will be read many times.
        """
        kind, names = self._schema.array, list(self.columns)
        array = kind.array_in(table, keep=keep) if kind else None
        if array is None and names:
            array = Array(self._by_name(self._with_names(table), notices, skipped))
        elif array is None:
            columns = _by_position(table)
            names = [column.name for column in columns]
            array = Array(_matrix([ARRAY_VALUE.encode(c, notices) for c in columns], len(table)))
        return Encoded(arranged(array, self.layout, table.places, notices, names), array.full_scale)

    def cells(self, table: Table) -> dict[str, list[str]]:
        """Return the cells of each column that has vectors of its own."""
        types = {name: k for name, k in self.columns.items() if isinstance(k, ContentType)}
        columns = table.require(list(types))
        return {
            name: kind.cells(table, column)
            for (name, kind), column in zip(types.items(), columns, strict=True)
        }

    def _by_name(self, table: Table, notices: Notices, skipped: Collection[str]) -> np.ndarray:
        names = [name for name in self.columns if name not in skipped]
        stated = table.options.column_types
        statements = dict(zip(table.find(list(stated)), stated.values(), strict=True))
        encoded = {
            name: _restated(self.columns[name], statements.get(column)).encode(column, notices)
            for name, column in zip(names, table.require(names), strict=True)
        }
        return _matrix([encoded.get(name, np.nan) for name in self.columns], len(table))

    def _with_names(self, table: Table) -> Table:
        """Return a table whose array, if it has one, has become the columns of training."""
        if table.array is None:
            return table
        shape = table.array.values.shape[1:]
        others = [name for name, kind in self.columns.items() if not kind.is_numeric]
        if others or table.array.open_ended:
            raise BadInput(
                f"{table.origin} has no column names, but the model was trained on named columns, "
                f"such as {listed(others or list(self.columns), 3)}. Give a table with that header."
            )
        if len(shape) > 1 or (names := self.names_for(shape[0])) is None:
            raise BadInput(
                f"{table.origin} has examples of shape {shape}, but the model reads "
                f"{len(self.columns)} columns. Give a table with the header of the training data."
            )
        return table.with_array_as_columns(names)


def _restated(kind: ColumnType, statement: str | None) -> ColumnType:
    name, _, detail = (statement or "").partition(":")
    return kind.restated(detail) if name == kind.name else kind


def _by_position(table: Table) -> list[Column]:
    """The columns that stand for an array's values, for a model that knows no names."""
    left_out = {*table.find(table.options.ignore_columns), *columns_of_fill(table).values()}
    return [column for column in table.others if column.name and column not in left_out]


def _matrix(columns: Sequence[np.ndarray | float], count: int) -> np.ndarray:
    matrix = np.empty((count, len(columns)))
    for place, values in enumerate(columns):
        matrix[:, place] = values
    return matrix
