"""What each column of a table is for, what it holds, and what is predicted."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

from ladder.base import SavedState, StateDict
from ladder.columns import ArrayType, ColumnType, type_from_stored
from ladder.tasks import TASKS, Task


class Role(StrEnum):
    """What a column is for. Only features reach the model."""

    FEATURE = "feature"
    ID = "id"
    GROUP = "group"
    LABEL = "label"
    IGNORED = "ignored"


@dataclass(frozen=True)
class Field:
    """One column of a schema. Its `reason` quotes no cell, as it is handed over with the model."""

    name: str
    role: Role
    reason: str
    type: ColumnType | None = None

    def to_json(self) -> StateDict:
        """Return its name, role, type and reason as plain text."""
        name = self.type and self.type.name
        return {"name": self.name, "role": self.role.value, "type": name, "reason": self.reason}


@dataclass(frozen=True)
class Schema:
    """How a table is read. It is stored with the run and the model, and never changes.

    Attributes:
        fields: In the order of the table's columns. An array of unnamed values comes last.
        task_reason: Why that is the task. It is blank where there are no labels to tell yet.
        label_column: The name of the label column, as the settings give it.
        id_column: The name of the column of ids, which predictions repeat.
        group_column: The column whose values say which rows belong together.
        decimal: The decimal mark of the training data.
    """

    fields: tuple[Field, ...]
    task: Task
    task_reason: str = ""
    label_column: str | None = None
    id_column: str | None = None
    group_column: str | None = None
    decimal: str | None = None

    @cached_property
    def array(self) -> ArrayType | None:
        """The type of a whole example, if that is not a row of separate columns."""
        types = (field.type for field in self.fields if field.role == Role.FEATURE)
        return next((kind for kind in types if isinstance(kind, ArrayType)), None)

    @cached_property
    def features(self) -> dict[str, ColumnType]:
        """The type of each named column that the model reads."""
        return {
            field.name: field.type
            for field in self.fields
            if field.role == Role.FEATURE and field.type and field.type is not self.array
        }

    @property
    def input_names(self) -> tuple[str, ...]:
        """The names of the columns that were not the labels or the ids, used or not."""
        if not self.features:
            return ()
        return tuple(
            field.name
            for field in self.fields
            if field.role != Role.LABEL
            and field.name != self.id_column
            and (field.type is None or field.type is not self.array)
        )

    def to_json(self) -> StateDict:
        """Return the task, the classes and the fields, in types that JSON can hold."""
        is_known = bool(self.task_reason)
        return {
            "task": self.task.kind if is_known else None,
            "classes": list(self.task.names) if is_known and self.task.names else None,
            "schema": [field.to_json() for field in self.fields],
        }

    def to_stored(self) -> StateDict:
        """Return plain values for a model file. Only the types of features are kept whole."""
        fields = [
            [
                f.name,
                f.role.value,
                f.reason,
                f.type and f.role == Role.FEATURE and f.type.to_stored(),
            ]
            for f in self.fields
        ]
        task = {"kind": self.task.kind, "state": self.task.to_stored()}
        plain = ("task_reason", "label_column", "id_column", "group_column", "decimal")
        return {"fields": fields, "task": task} | {name: getattr(self, name) for name in plain}

    @classmethod
    def from_stored(cls, stored: SavedState) -> Self:
        """Rebuild a schema from the result of `to_stored`."""
        fields = tuple(
            Field(name, Role(role), reason, type_from_stored(kind) if kind else None)
            for name, role, reason, kind in stored["fields"]
        )
        task = TASKS[stored["task"]["kind"]].from_stored(stored["task"]["state"])
        return cls(**{**stored, "fields": fields, "task": task})
