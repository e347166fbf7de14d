"""Labelling folders of format 1, which knew a skipped row by its position."""

from ladder.base import SavedState
from ladder.table import Table


def upgraded_labelling(stored: SavedState, table: Table) -> SavedState:
    """Return the page's stored state, with the keys of the skipped rows."""
    if "skipped" not in stored:
        return stored
    rows = [row for row in stored["skipped"] if row < len(table)]
    # That format let a name have half a character, which no file of labels can hold.
    names = tuple(name.encode(errors="replace").decode() for name in stored["question"]["names"])
    question = {**stored["question"], "names": names}
    return {**stored, "question": question, "skipped_keys": table.keys[rows].tolist()}
