"""Exports that import their module on first use, so that `--help` never waits for JAX."""

import importlib.util
from collections.abc import Callable, Mapping
from typing import Any


def lazy_exports(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """Return a module-level `__getattr__` that finds each name in the module `homes` gives.

    Any other name may be a subpackage's.
    """

    def find(name: str) -> Any:
        if name not in homes:
            if name.isidentifier() and importlib.util.find_spec(f"{package}.{name}"):
                return importlib.import_module(f"{package}.{name}")
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(importlib.import_module(homes[name]), name)

    return find
