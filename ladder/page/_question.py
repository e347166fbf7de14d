"""What the page asks for: a class, tags or a number; and what counts as an answer."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ladder.base import BadInput
from ladder.io import cell_text, read_number, spelling_key
from ladder.page._items import Items
from ladder.tasks import (
    MAX_TAGS,
    NO_TAG,
    PLACEHOLDERS,
    Classification,
    Regression,
    Tags,
    Task,
    canonical_label,
    find_task,
    says_no_label,
    whole_labels,
)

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
    def of(cls, items: Items) -> Self:
        """As the options or the file's own labels say."""
        kind, separator = items.options.task, items.options.label_separator
        if not kind and whole_labels(items.chunks) is not None:
            raise BadInput(
                "The labels are many whole numbers. Give `task=regression`, or classification."
            )
        if len(set(items.labels.values())) > 2:
            task = find_task(items.chunks, kind)
            kind, separator = task.kind, getattr(task, "separator", None)
        return cls(kind or (Tags.kind if separator else cls.kind), (), separator or ";")

    def parts(self, label: str) -> list[str]:
        """The names in a label."""
        if self.kind == Tags.kind:
            return Tags((), self.separator).tags_in(label)
        return [label] * (self.kind == Classification.kind)

    def known(self, name: str) -> str | None:
        key = spelling_key(canonical_label(name))
        return next((n for n in self.names if spelling_key(canonical_label(n)) == key), None)

    def with_names(self, names: Iterable[str]) -> Self:
        for name in dict.fromkeys(names):
            self = self if self.known(name) else replace(self, names=(*self.names, name))
        return self

    def new_name(self, typed: str, kept: Sequence[str] = ()) -> str:
        name = " ".join(cell_text(typed).lstrip("'").split())
        are_tags = self.kind == Tags.kind
        if self.kind == Regression.kind:
            raise BadInput("The labels are numbers, so there are no classes.")
        is_none = (says_no_label(name) or name in PLACEHOLDERS) and name not in (*kept, *self.names)
        if is_none or name == SKIPPED or (are_tags and self.parts(name) != [name]):
            raise BadInput(
                f"{name!r} would be read as no label, or as several. Choose another name."
            )
        if len(name) > _MOST_LETTERS or len(self.names) >= (MAX_TAGS if are_tags else _MAX_CLASSES):
            raise BadInput(
                f"Names have up to {_MOST_LETTERS} letters, and there is a limit to them."
            )
        return name

    def checked(self, typed: str, decimal: str | None = None) -> str:
        """The label as it is stored. A number has the table's `decimal` mark."""
        if self.kind == Regression.kind:
            mark, other = (",", ".") if decimal == "," else (".", ",")
            if re.fullmatch(rf"-?[1-9]\d{{0,2}}[{other}]\d{{3}}", typed := typed.strip()):
                raise BadInput(f"{typed} may be read two ways. Type a fraction after {mark!r}.")
            numbers = (read_number(typed, each) for each in (mark, other))
            number = next((each for each in numbers if each is not None), math.nan)
            if not math.isfinite(number):
                raise BadInput(f"{typed!r} is not a number.")
            return cell_text(number).replace(".", mark)
        known = {self.known(part) for part in self.parts(typed)}
        if None in known:
            raise BadInput(
                f"{typed!r} is no longer a class. It may have been renamed in another tab."
            )
        return self.separator.join(name for name in self.names if name in known) or NO_TAG

    def task(self, labels: Iterable[str]) -> Task:
        """Of the names that these labels have."""
        if self.kind == Regression.kind:
            return Regression(0, 1)
        used = {part for label in set(labels) for part in self.parts(label)}
        names = tuple(name for name in self.names if name in used)
        return Tags(names, self.separator) if self.kind == Tags.kind else Classification(names)
