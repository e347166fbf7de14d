"""Preprocessors that have no schema: those of models of formats 1 to 3, and of their runs."""

import math
from collections.abc import Sequence
from pathlib import Path

from ladder import storage
from ladder.base import SavedState, StateDict, Storable
from ladder.columns import BuiltInImageFeaturizer, TableScaler
from ladder.datasets import PREPROCESSOR_FORMAT, Preprocessor
from ladder.migrations import _contents  # noqa: F401 (It registers their kinds.)

REASON = "an earlier release read it so"
#: The type of a whole example, by the kind of its featurizer.
_ARRAY_TYPES = {
    TableScaler.kind: "numbers",
    "sparse": "sparse rows",
    "signal": "signal",
    "image": "pixels",
}


def load_preprocessor(path: Path) -> Preprocessor:
    """Open a run's `preprocessor.h5`, of any format."""
    stored = storage.load(path, PREPROCESSOR_FORMAT)
    return Preprocessor.from_stored(upgraded_preprocessor(stored["meta"]), stored["arrays"])


def upgraded_preprocessor(meta: SavedState, names: Sequence[str] = ()) -> SavedState:
    """Return a stored preprocessor with a schema. Its arrays are today's as they are.

    Args:
        names: The columns that its data had, used or not.
    """
    if "schema" in meta:
        return meta
    columns, layout = dict(meta["columns"] or ()), meta["layout"]
    is_listed = [name for name in names if name in columns] == list(columns)
    fields: list[Storable] = [
        [name, "feature", REASON, stored_type(columns[name])]
        if name in columns
        else [name, "ignored", REASON, None]
        for name in (names if is_listed and columns else columns)
    ]
    if not columns or len(layout["shape"]) > 1:
        fields.append(
            ["(values)", "feature", REASON, {"name": _ARRAY_TYPES[meta["kind"]], "layout": layout}]
        )
    schema = {
        "fields": fields,
        "task": {"kind": meta["task"], "state": meta["classes"]},
        "task_reason": REASON,
        **{name: meta[name] for name in ("label_column", "id_column", "decimal")},
    }
    kind = BuiltInImageFeaturizer.kind if meta["classes"].get("numbered") else meta["kind"]
    return {
        "schema": schema,
        "featurizer": kind,
        "contents": meta["contents"],
        "follows_file": True,
    }


def stored_type(kind: Storable) -> StateDict:
    """Upgrade a column's old stored type: a list of categories, None for numbers, or a word."""
    if isinstance(kind, list | tuple):
        return {"name": "category", "categories": kind}
    name, _, detail = (kind or "number").partition(":")
    if name == "date":  # No date was taken for a placeholder.
        return {"name": name, "order": detail, "earliest": -math.inf, "latest": math.inf}
    return {"name": name, "unit": detail} if name == "number" else {"name": name}
