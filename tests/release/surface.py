"""Lists the public names of the package."""

import dataclasses
import importlib
import inspect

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


def exported():
    for suffix in MODULES:
        module = importlib.import_module("ladder" + suffix)
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)


def is_public(cls):
    return any(cls is value for _, value in exported())
