"""What the page asks for: a class, tags or a number; and what counts as an answer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from ladder.base import BadInput
from ladder.labels import PLACEHOLDERS, Labels, canonical_label, says_no_label
from ladder.schema import infer_task
from ladder.table import cell_text, spelling_key
from ladder.tasks import TASKS, Classification, Tags, Task

#: What the page sends in place of a label.
SKIPPED = "skip"
_MOST_LETTERS, _MAX_CLASSES = 100, 500


@dataclass(frozen=True)
class Question:
    """`names` are in the order of their keys. Labels are text, as `labels.csv` has them."""

    kind: str = Classification.kind
    names: tuple[str, ...] = ()
    separator: str = ";"

    @classmethod
    def of(cls, labels: Labels, texts: Iterable[str]) -> Self:
        """Return the question that the options state, or else the one that the labels imply."""
        options = labels.table.options
        if len(set(texts)) > 2:
            task = infer_task(labels)
            return cls(task.kind, (), getattr(task, "separator", cls.separator))
        kind = options.task or (Tags.kind if options.label_separator else cls.kind)
        return cls(kind, (), options.label_separator or cls.separator)

    @cached_property
    def _task(self) -> Task:
        return TASKS[self.kind].of_names(self.names, self.separator)

    @property
    def most_names(self) -> int:
        """How many classes or tags there may be. Numbers have none."""
        return min(self._task.most_names, _MAX_CLASSES)

    def parts(self, label: str) -> list[str]:
        """Return the names in a label."""
        return self._task.names_in(label)

    def known(self, name: str) -> str | None:
        key = spelling_key(canonical_label(name))
        return next((n for n in self.names if spelling_key(canonical_label(n)) == key), None)

    def with_names(self, names: Iterable[str]) -> Self:
        for name in dict.fromkeys(names):
            self = self if self.known(name) else replace(self, names=(*self.names, name))
        return self

    def new_name(self, typed: str, kept: Sequence[str] = ()) -> str:
        name = " ".join(cell_text(typed).lstrip("'").split())
        if not self.most_names:
            raise BadInput("The labels are numbers, so there are no classes.")
        is_none = (says_no_label(name) or name in PLACEHOLDERS) and name not in (*kept, *self.names)
        if is_none or name == SKIPPED or self.parts(name) != [name]:
            raise BadInput(
                f"{name!r} would be read as no label, or as several. Choose another name."
            )
        if len(name) > _MOST_LETTERS:
            raise BadInput(f"A name has at most {_MOST_LETTERS} letters, and this one {len(name)}.")
        if len(self.names) >= self.most_names:
            raise BadInput(f"There are {self.most_names} names, which is the limit. Join some.")
        return name

    def checked(self, typed: str, decimal: str | None = None) -> str:
        """Return the label as it is stored. A number has the table's `decimal` mark."""
        return self._task.typed_label(typed, decimal)

    def can_be_learnt(self, labels: Iterable[str]) -> bool:
        """Return whether these labels have two different classes, tags or numbers."""
        different = set(labels)
        return len(different) > 1 and (not self.most_names or len(self.task(different).names) > 1)

    def task(self, labels: Iterable[str]) -> Task:
        """Return the task with the names that these labels have."""
        used = {part for label in set(labels) for part in self.parts(label)}
        return TASKS[self.kind].of_names([n for n in self.names if n in used], self.separator)
