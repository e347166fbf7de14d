"""One label, and what is known of where it came from."""

from dataclasses import dataclass

#: How a row was picked: by chance, or because a model found it worth a label.
RANDOM, CHOSEN = "random", "chosen"
#: The origins of a label besides a file's name.
PAGE, TABLE = "page", "table"


@dataclass(frozen=True)
class Label:
    """A row's label as its owner typed it.

    Attributes:
        origin: `PAGE`, `TABLE`, or the name of the file that it was typed into.
        picked: `RANDOM`, `CHOSEN`, or blank if that is not known.
        replaced: The label that the row had before, from any origin.
        in_table: The label that the table itself had at that time, or None if that is not known.
    """

    text: str
    origin: str
    picked: str = ""
    replaced: str = ""
    in_table: str | None = None
