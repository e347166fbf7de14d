"""Writes `docs/reference.md` from the docstrings: `python -m tests.release.reference`."""

import inspect
import itertools

from tests.release.surface import exported, members, signature
from tests.support import ROOT

PAGE = ROOT / "docs" / "reference.md"
INTRODUCTION = """# Reference

Every public name, with the first paragraph of its docstring; `help(name)` has the arguments and
examples. `python -m tests.release.reference` writes this page.
"""


def summary(value):
    return " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split())


def entry(name, value):
    has_no_signature = inspect.isclass(value) and issubclass(value, BaseException | dict)
    arguments = "" if has_no_signature else f"`{signature(value)}`"
    lines = [f"- **`{name}`**{arguments}: {summary(value)}"]
    for member in members(value) if inspect.isclass(value) else ():
        own = getattr(value, member.partition("(")[0])
        if inspect.isroutine(own) or isinstance(own, property):
            lines.append(f"  - `{member}`: {summary(own)}")
    return "\n".join(lines)


def page():
    parts, described = [INTRODUCTION], {}
    for module, own in itertools.groupby(exported(), lambda pair: pair[0].rpartition(".")[0]):
        entries = []
        for name, value in own:
            short, first = name.rpartition(".")[2], described.setdefault(value, name)
            entries.append(entry(short, value) if first == name else f"- **`{short}`**: `{first}`.")
        parts.append(f"## `{module}`\n\n" + "\n".join(entries) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
