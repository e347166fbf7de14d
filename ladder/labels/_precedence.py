"""Which of the labels that a row has been given is the newest."""

from collections.abc import Sequence
from typing import NamedTuple

from ladder.labels._history import Seen
from ladder.labels._label import PAGE, TABLE, Label
from ladder.labels._spelling import same_label


class Statement(NamedTuple):
    """What one line of a file says of a row.

    Attributes:
        where: The file and the line.
        seen: What the last round saw of that line, if it saw it.
        is_saved_later: Whether the file was last written after the table.
    """

    label: Label
    where: str
    seen: Seen | None
    is_saved_later: bool


class Undecided(Exception):
    """A line and the table disagree, and nothing shows which was changed last."""

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement.where)
        self.statement = statement


def newest(in_table: str, statements: Sequence[Statement]) -> Statement | None:
    """Return the statement that prevails, or None if the table's own label does.

    Whatever has changed since the last round is newer than whatever has not. Among files that have
    all changed, the last one given prevails.

    Raises:
        Undecided: If the table and a file have both changed, and disagree.
    """
    # A line that `doubt` listed, and that nobody has changed, only repeats another.
    statements = [s for s in statements if s.label.text != s.label.replaced] or statements
    seen = next((s.seen for s in statements if s.seen and s.seen.row_key is not None), None)
    changed = [s for s in statements if s.seen is None or s.seen.text != s.label.text]
    table_has_changed = bool(in_table) and not (seen and same_label(seen.in_table, in_table))
    if seen and not changed:
        if table_has_changed or (in_table and same_label(seen.prevailed, in_table)):
            return None
        return next((s for s in statements if s.label.text == seen.prevailed), statements[-1])
    last = (changed or statements)[-1]
    if not table_has_changed:
        return last
    if same_label(last.label.text, in_table):
        return None
    return last if _is_newer_than_the_table(last, in_table) else None


def _is_newer_than_the_table(statement: Statement, in_table: str) -> bool:
    label = statement.label
    if label.in_table is not None and same_label(label.in_table, in_table):
        return True
    # The page notes the table's label as it takes its own. Other files note it before any is typed.
    if label.origin in (PAGE, TABLE) or label.text == label.replaced:
        return False
    if label.in_table is None and statement.seen is None and statement.is_saved_later:
        return True
    raise Undecided(statement)
