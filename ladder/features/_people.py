"""Whether a column names people, by its header and its cells."""

import re
from collections.abc import Sequence

import numpy as np

from ladder.io import distinct, loosely

FEWEST_SUBJECTS, _FEWEST_NAMES = 5, 8
_PERSON = "patient|participant|person|customer|employee|respondent"
_NAMES_A_PERSON = re.compile(
    rf"id|e-?mail( address)?|((full|first|last|sur|user)\W?)?name|{_PERSON}"
    rf"|({_PERSON}|subject|client|user|student|member|animal)\W?(id|name|no|nr|number|code)"
)
_NAMES_A_THING = re.compile(
    "product|item|article|title|descri|query|text|dish|job|role|occupation|type|categ|status|class"
    "|brand|model|city|state|country|region|site|store|branch|depart|company|school|species"
)
_WORD = r"[^\W\da-z][^\W\dA-Z]*\.?"
_LOOKS_LIKE_A_PERSON = re.compile(rf"\S+@\S+\.\w+|{_WORD}((,? |-|'|){_WORD}){{1,4}}")


def heads_people(name: str) -> bool:
    return bool(_NAMES_A_PERSON.fullmatch(_words(name)))


def are_texts(cells: np.ndarray) -> bool:
    some = cells[:1000]
    return cells.dtype == object and sum(len(cell.split()) for cell in some) > 4 * len(some)


def are_people(name: str, values: Sequence[str]) -> bool:
    """By the header; or, under one that says nothing else, by their capitals."""
    header = _words(name)
    if _NAMES_A_THING.search(header):
        return False
    alike = [bool(_LOOKS_LIKE_A_PERSON.fullmatch(value[:80])) for value in values[:500]]
    by_header = header != "name" and heads_people(name)
    return by_header or sum(alike) >= 0.9 * len(alike)


def names_people(name: str, cells: np.ndarray, filled: np.ndarray) -> bool:
    by_header = heads_people(name)
    if cells.dtype != object and not by_header:
        return False
    values = distinct(cells := cells[filled])[0]
    if len(values) > len(cells) / 2 or are_texts(cells):
        return False
    if cells.dtype != object or (by_header and len(values) >= FEWEST_SUBJECTS):
        return len(values) >= FEWEST_SUBJECTS
    spaced = sum(" " in value or "@" in value for value in values) >= 0.9 * len(values)
    is_telling = by_header or len(values) >= _FEWEST_NAMES or "@" in "".join(values[:1])
    header = "name" if by_header else name
    return bool(spaced and is_telling and len(values)) and are_people(header, values)


def _words(header: str) -> str:
    return loosely(header).replace("_", " ")
