"""What a model must not read or hold: subjects' ids, leaks of the label, and rare categories."""

from collections import Counter

import numpy as np

from ladder.base import BadInput, listed, logger, suggest
from ladder.config import ReadOptions
from ladder.data import stacked, take
from ladder.features._people import FEWEST_SUBJECTS, are_texts, heads_people, names_people
from ladder.features._table import Table
from ladder.io import Columns, distinct, loosely, match_names, spelling_key

#: No category or n-gram of fewer rows is kept. A table of under 100 rows gets by with fewer.
FEWEST_ROWS, _FEWEST_IN_A_SMALL_TABLE = 10, 6
#: Among so many categories, one of a dozen rows may well be a person.
_MANY_CATEGORIES = 30
_MOST_COLUMNS, _ROWS_COMPARED = 2000, 20_000
#: The types that a format declares. Any other is the user's word.
_GUESSED = ("string", "declared")


def screened(
    table: Table, labeled: np.ndarray, options: ReadOptions
) -> tuple[list[str], np.ndarray | None]:
    """The columns to leave out, and each row's subject as a number, if there are subjects."""
    named, subjects = _given_subjects(table, options)
    reasons = dict.fromkeys(named, "")
    for name in _suspects(table, labeled) if len(table.names) <= _MOST_COLUMNS else ():
        if name in reasons or table.chunks[0].types.get(name, "string") not in _GUESSED:
            continue
        cells = table.column(name)
        filled = cells != "" if cells.dtype == object else ~np.isnan(cells)
        # Not by chance: at that rate, five of the other rows would be filled.
        if not filled[~labeled].any() and filled.sum() * (~labeled).sum() > 5 * labeled.sum():
            reasons[name] = "it is filled only on labelled rows"
        elif _counts_rows(cells[: table.own_rows]):
            reasons[name] = "it counts the rows"
        elif _divides_labels(cells, labeled & filled, ~labeled & filled) and _rows_vary(
            table, cells, labeled
        ):
            is_code = cells.dtype == object or (subjects is None and not (cells % 1 > 0).any())
            if is_code and not are_texts(cells):
                reasons[name] = "each of its values is wholly labelled or not, like a subject's id"
            subjects = _numbered(cells) if subjects is None else subjects
        elif names_people(name, cells, filled):
            reasons[name] = "it seems to name people"
            subjects = _numbered(cells) if subjects is None and labeled.all() else subjects
    for name, reason in reasons.items():
        if reason:
            kind = "category" if table.column(name).dtype == object else "number"
            logger.warning(
                f"The column {name!r} is left out: {reason}. To learn from it all the same, give "
                f"`column_type={name}={kind}`."
            )
    return list(reasons), subjects


def without_rare_categories(table: Table, columns: Columns, subjects: np.ndarray | None) -> Columns:
    """A model names its categories, so each must be that of many rows and of several subjects."""
    kept, thinned = dict(columns), []
    for name, categories in columns.items():
        if not isinstance(categories, tuple):
            continue
        values, places = table.categories(name)
        keys, codes = distinct(np.array(list(map(spelling_key, values)), object))
        least = fewest_rows(len(places)) * (2 if len(categories) > _MANY_CATEGORIES else 1)
        is_common = np.bincount(codes := codes[places]) >= least
        if subjects is not None:
            is_common &= np.bincount(np.unique(subjects * len(keys) + codes) % len(keys)) > 2
        common = {key for key, own in zip(keys, is_common, strict=True) if own}
        kept[name] = tuple(each for each in categories if spelling_key(each) in common)
        thinned += [repr(name)] * (kept[name] != categories)
    if thinned:
        logger.info(
            f"Rare categories are read as blank, so that the model names none: {listed(thinned)}."
        )
    return {name: kind for name, kind in kept.items() if kind != ()}


def fewest_rows(count: int) -> int:
    return int(np.clip(count // 10, _FEWEST_IN_A_SMALL_TABLE, FEWEST_ROWS))


def _suspects(table: Table, labeled: np.ndarray) -> list[str]:
    """A sample clears most columns of numbers, which saves a pass over each."""
    if any(chunk.names != table.names for chunk in table.chunks):
        return list(table.names)
    x = stacked([chunk.x for chunk in table.chunks])
    known, others = (take(x, np.flatnonzero(own)[:_ROWS_COMPARED]) for own in (labeled, ~labeled))
    ordered = np.sort(known, axis=0)
    may_recur = 4 * (ordered[1:] == ordered[:-1]).sum(axis=0) >= np.isfinite(known).sum(axis=0)
    first = np.asarray(table.chunks[0].x)[:3]
    may_count = (first[1:] == first[:-1] + 1).all(axis=0)
    unclear = may_recur | may_count | np.isnan(others).all(axis=0)
    unclear[[at for chunk in table.chunks for at in chunk.texts]] = True
    return [n for n, own in zip(table.names, unclear, strict=True) if own or heads_people(n)]


def _given_subjects(table: Table, options: ReadOptions) -> tuple[list[str], np.ndarray | None]:
    first, name = table.chunks[0], options.group_column
    if name is None or loosely(name) == loosely(first.options.id_column or ""):
        if first.ids is None:
            return [], None
        ids = np.array([i for each in table.chunks for i in each.ids or [""] * len(each)], object)
        return [], _numbered(ids) if len(set(ids) - {""}) < (ids != "").sum() else None
    (place,) = match_names([name], table.names, first.origin)
    if place is None:
        advice = suggest(name, table.names) if table.names else "Give them as `id_column`."
        raise BadInput(f"{first.origin} has no column {name!r} for `group_column`. {advice}")
    return [table.names[place]], _numbered(table.column(name))


def _numbered(cells: np.ndarray) -> np.ndarray:
    """A row with a blank is a subject of its own."""
    blank = cells == "" if cells.dtype == object else np.isnan(cells)
    return np.where(blank, len(cells) + np.arange(len(cells)), distinct(cells)[1])


def _counts_rows(cells: np.ndarray) -> bool:
    return cells.dtype != object and len(cells) > 10 and bool((np.diff(cells) == 1).all())


def _divides_labels(cells: np.ndarray, labeled: np.ndarray, unlabeled: np.ndarray) -> bool:
    """Whether values recur among the labelled rows, and yet are next to none of the others'."""
    counts = Counter(cells[labeled][:_ROWS_COMPARED].tolist())
    recurring = sum(count for count in counts.values() if count > 1)
    if len(counts) < FEWEST_SUBJECTS or 2 * recurring < counts.total() or unlabeled.sum() < 20:
        return False
    some = cells[unlabeled][:: 1 + unlabeled.sum() // _ROWS_COMPARED].tolist()
    return sum(cell in counts for cell in some) <= 0.1 * min(len(some), recurring)


def _rows_vary(table: Table, cells: np.ndarray, labeled: np.ndarray) -> bool:
    """Whether labelled rows with one value differ in other columns, as copies do not."""
    rows = np.flatnonzero(labeled)
    _, firsts, places = np.unique(_numbered(cells[rows]), return_index=True, return_inverse=True)
    later = firsts[places] != np.arange(len(rows))
    columns = (table.column(name)[rows].astype(str) for name in table.names[:50])
    varying = sum((each != each[firsts[places]])[later].mean() > 0.1 for each in columns)
    return varying >= min(2, max(1, len(table.names) - 1))
