"""The error for anything that the user can put right, and helpers to word it.

A message mentions a setting in backquotes, as `folds` or `folds=0`. That reads well in a program,
and the command line turns it into a flag.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral

_MENTION = re.compile(r"`(\w+)(?:=([^`]*))?`")


class BadInput(ValueError):
    """A setting, file or argument is wrong. The message names the cause and the fix."""


class WrongLength(BadInput):
    """A list has too many or too few entries."""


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


def listed(items: Sequence[object], limit: int = 8) -> str:
    """Join the first `limit` items with commas, and say how many more there are."""
    more = f" and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(map(str, items[:limit])) + more


def reworded(message: str, word: Callable[[str, str | None], str | None]) -> str:
    """Replace each mention of a setting by `word(name, value)`, unless that is None."""
    return _MENTION.sub(lambda match: word(match[1], match[2]) or match[0], message)


@contextmanager
def settings_renamed(names: Mapping[str, str]) -> Iterator[None]:
    """Within the block, rename the settings that a `BadInput` mentions, by the map `names`."""

    def word(name: str, value: str | None) -> str:
        return f"`{names.get(name, name)}{'' if value is None else '=' + value}`"

    try:
        yield
    except BadInput as error:
        error.args = (reworded(str(error), word),)
        raise
