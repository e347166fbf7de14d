"""The setting `option`: keywords for a method, a layer or an augmentation, as NAME=VALUE."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from ladder.base import BadInput, SettingValue
from ladder.config._values import ListOf, text

#: One run's options, in the order of their names.
Options = tuple[str, ...]


class OptionList(ListOf):
    """Parses the options of one run."""

    def __init__(self) -> None:
        super().__init__(text, "\n")

    def __call__(self, value: SettingValue) -> Options:
        first, *others = option_grid(value)
        if others:
            raise ValueError("one value for each name")
        return first


def option_grid(*sources: SettingValue) -> list[Options]:
    """Every combination of the options' values. A later source overrides an earlier, name by name.

    A source is a dict, or words such as `a=1 a=2`, for which `a=1 2` is short.
    """
    by_name: dict[str, list[str]] = {}
    for source in sources:
        by_name |= _values_by_name(source)
    axes = [[f"{name}={value}" for value in by_name[name]] for name in sorted(by_name)]
    return list(itertools.product(*map(dict.fromkeys, axes)))


def options_by_name(options: Sequence[str] | None) -> dict[str, str]:
    """Turn options of the form NAME=VALUE into a dict."""
    return dict(option.partition("=")[::2] for option in options or ())


def _values_by_name(source: SettingValue) -> dict[str, list[str]]:
    by_name: dict[str, list[str]] = {}
    name = ""
    for word in _words(source):
        before, equals, value = word.partition("=")
        name, value = (before.replace("-", "_"), value) if equals else (name, word)
        if not (name.isidentifier() and value):
            raise BadInput(f"`option` takes NAME=VALUE, such as `option=weight=2`, not {word!r}.")
        by_name.setdefault(name, []).append(value)
    return by_name


def _words(source: SettingValue) -> Iterator[str]:
    if isinstance(source, Mapping):
        for name, values in source.items():
            for value in values if isinstance(values, list) else [values]:
                yield f"{name}={value}"
    elif isinstance(source, list | tuple):
        for part in source:
            yield from _words(part)
    else:
        yield str(source)
