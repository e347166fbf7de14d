"""Polars, imported at its first use, so that a run on a built-in data set never waits for it."""

import importlib
from typing import TYPE_CHECKING, Any


class _LazyPolars:
    def __getattr__(self, name: str) -> Any:
        value = getattr(importlib.import_module("polars"), name)
        setattr(self, name, value)
        return value


if TYPE_CHECKING:
    import polars as pl
else:
    pl = _LazyPolars()

__all__ = ["pl"]
