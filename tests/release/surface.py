"""Lists the public names of the package."""

import importlib

MODULES = ("", ".training", ".extensions", ".data", ".model", ".methods", ".storage", ".devices")


def is_ours(cls):
    return cls.__module__.startswith("ladder")


def exported():
    for suffix in MODULES:
        module = importlib.import_module("ladder" + suffix)
        for name in module.__all__:
            yield f"{module.__name__}.{name}", getattr(module, name)
