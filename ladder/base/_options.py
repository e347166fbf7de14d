"""Turns options, which are text, into keywords for the function that takes them."""

import ast
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

from ladder.base._errors import BadInput

_WORDS = {"true": True, "false": False, "none": None}
_Parameter = inspect.Parameter


def keyword_defaults(function: Callable[..., Any], positional: int = 0) -> dict[str, Any]:
    """The keywords that `function` takes after some positional arguments, with their defaults."""
    parameters = inspect.signature(function).parameters.values()
    return {
        parameter.name: parameter.default
        for place, parameter in enumerate(parameters)
        if parameter.kind == _Parameter.KEYWORD_ONLY
        or (parameter.kind == _Parameter.POSITIONAL_OR_KEYWORD and place >= positional)
    }


def keywords_from(options: Mapping[str, str], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the options named in `defaults` from text to values of their defaults' kinds."""
    return {
        name: _value(name, text, defaults[name])
        for name, text in options.items()
        if name in defaults
    }


def _value(name: str, text: str, default: object) -> object:
    if isinstance(default, str):
        return text
    value = _literal(text)
    if isinstance(default, bool):
        if value not in (True, False):
            raise BadInput(f"`option` {name} must be true or false, not {text!r}.")
        return bool(value)
    if isinstance(default, Real) and (isinstance(value, bool) or not isinstance(value, Real)):
        raise BadInput(
            f"`option` {name} must be a number, not {text!r}. For a grid, give it several times, "
            f"as in `option={name}=1 {name}=2`."
        )
    return value


def _literal(text: str) -> object:
    """Return the text as a Python literal if it is one, and otherwise unchanged."""
    with suppress(ValueError, SyntaxError, TypeError):
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    return text
