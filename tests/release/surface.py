"""Lists what the package offers. After adding to it: `python -m tests.release.surface`."""

import argparse
import dataclasses
import importlib
import inspect
import re
from pathlib import Path

from ladder import Result
from ladder.cli._main import build_parser
from ladder.config import SETTINGS, presets
from ladder.training import Trigger

RECORD = Path(__file__).with_name("surface.txt")
MODULES = ("", ".training", ".extensions", ".data", ".model", ".methods", ".storage", ".devices")


def signature(function):
    """Without annotations, whose spelling depends on the version of Python."""
    parameters = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name != "self"]
    return str(inspect.Signature(bare))


def is_ours(cls):
    return cls.__module__.startswith("ladder")


def members(cls):
    names = {name for base in filter(is_ours, cls.__mro__) for name in vars(base)}
    inherited = {name for base in cls.__bases__ if is_public(base) for name in dir(base)}
    fields = {f.name for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else set()
    for name in sorted(names - inherited - fields):
        # scikit-learn generates set_*_request.
        if not name.startswith("_") and not (name.startswith("set_") and "request" in name):
            member = getattr(cls, name)
            yield name + (
                signature(member) if inspect.isroutine(member) and callable(member) else ""
            )


def documented_attributes(cls):
    section = inspect.cleandoc(cls.__doc__ or "").partition("Attributes:")[2].split("\n\n")[0]
    return re.findall(r"^ {4}(\w+):", section, re.M)


def exported():
    for suffix in MODULES:
        module = importlib.import_module("ladder" + suffix)
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def is_public(cls):
    return any(cls is value for _, value in exported())


def names():
    described = {}
    for name, value in exported():
        if value in described:
            yield f"{name} = {described[value]}"
        elif value is Trigger:
            yield from (f"{name}[{key}]" for key in value.__annotations__)
        elif inspect.isclass(value):
            bases = ", ".join(b.__name__ for b in value.__mro__[1:-1] if is_public(b))
            built_in = issubclass(value, BaseException) and "__init__" not in vars(value)
            yield name + ("" if built_in else signature(value)) + f" < {bases}" * bool(bases)
            yield from (
                f"{name}.{member}" for member in (*members(value), *documented_attributes(value))
            )
        else:
            yield name + signature(value)
        described.setdefault(value, name)


def flags(parser):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                yield from flags(command)
        elif not isinstance(action, argparse._HelpAction):
            words = action.option_strings or [action.dest.upper()]
            choices = f" {'|'.join(action.choices)}" if action.choices else ""
            yield f"{parser.prog} {' '.join(words)}{' ...' * (action.nargs in ('+', '*'))}{choices}"


def surface():
    return [
        *names(),
        *flags(build_parser()),
        *(f"setting {s.name} = {s.spell(s.default)}".strip() for s in SETTINGS.values()),
        *(f"preset {name}" for name in presets()),
        *(f"result key {key.name}" for key in dataclasses.fields(Result)),
    ]


def still_offered(line, found):
    """Whether a recorded line is found, or a signature that only adds optional keywords to it."""
    head, closing, tail = line.rpartition(")")
    if line in found or not closing:
        return line in found
    head = head.removesuffix(", **when")
    more = r"(, \*)?(, \w+=(\(\)|[^,()]+))+(, \*\*when)?"
    return any(re.fullmatch(re.escape(head) + more + re.escape(closing + tail), x) for x in found)


if __name__ == "__main__":
    recorded = RECORD.read_text().splitlines()
    RECORD.write_text("\n".join(dict.fromkeys([*recorded, *surface()])) + "\n")
