"""The columns that `fill` adds to a table, by which its guesses are told from given labels."""

from ladder.table import Column, Table, loosely

#: The values of the column `label_source`.
GIVEN, PREDICTED, UNREADABLE = "given", "predicted", "unreadable"
_SOURCE = "label_source"
_OTHERS = ("confidence", "lower", "upper", "unusual")


def columns_of_fill(table: Table) -> dict[str, Column]:
    """Return the columns that `fill` has added to a table, by their usual names."""
    by_name = {loosely(column.name): column for column in table.others}
    # Where the table had a column of that name already, ours has a suffix.
    ours = {
        name: column
        for name in (_SOURCE, *_OTHERS)
        if (column := by_name.get(f"{name} (ladder)") or by_name.get(name))
    }
    # Where formulas stand in the way, the labels have a column of ours too.
    if table.label and (column := by_name.get(f"{loosely(table.label.name)} (ladder)")):
        ours["label"] = column
    values = set(map(loosely, ours[_SOURCE].distinct.texts)) if _SOURCE in ours else set()
    return ours if values & {GIVEN, PREDICTED} else {}
