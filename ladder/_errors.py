"""The error for anything that the user can put right, and helpers to word it."""

import difflib
from collections.abc import Iterable
from numbers import Integral


class BadInput(ValueError):
    """A setting, file or argument is wrong. The message names the cause and the fix."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the choice nearest to `word`, or else lists the choices."""
    options = list(choices)
    if close := difflib.get_close_matches(word, options, n=1):
        return f"Did you mean {close[0]}?"
    more = f" and {len(options) - 20} more" if len(options) > 20 else ""
    return f"Choose from {', '.join(options[:20])}{more}."


def whole_number(name: str, value: object, minimum: int) -> int:
    """Return `value` as an int, refusing other types and values below `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise BadInput(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)
