"""Errors, messages and named types, which every other package uses."""

from ladder.base._encodings import encoding_of
from ladder.base._errors import (
    BadInput,
    WrongLength,
    listed,
    reworded,
    settings_renamed,
    suggest,
    whole_number,
)
from ladder.base._lazy import lazy_exports
from ladder.base._memory import tune_memory
from ladder.base._messages import (
    copied_to,
    kept_off_the_terminal,
    logger,
    messages_reworded,
    only_messages_from,
    printer,
    quietly,
    speaking_for,
    transcript,
)
from ladder.base._options import keyword_defaults, keywords_from
from ladder.base._overrides import overrides
from ladder.base._registrations import Registration, note_registration, registrations
from ladder.base._shell import quoted
from ladder.base._tables import format_table
from ladder.base._threads import prefetched, two_at_a_time
from ladder.base._types import (
    BatchTree,
    Cell,
    KeyPath,
    Leaf,
    ModelState,
    NamedArrays,
    OptimizerState,
    Params,
    PyTree,
    SavedState,
    Settings,
    SettingValue,
    SparseMatrix,
    StateDict,
    Storable,
    UserLabels,
    UserRows,
)
from ladder.base._version import VERSION

__all__ = [
    "VERSION",
    "BadInput",
    "BatchTree",
    "Cell",
    "KeyPath",
    "Leaf",
    "ModelState",
    "NamedArrays",
    "OptimizerState",
    "Params",
    "PyTree",
    "Registration",
    "SavedState",
    "SettingValue",
    "Settings",
    "SparseMatrix",
    "StateDict",
    "Storable",
    "UserLabels",
    "UserRows",
    "WrongLength",
    "copied_to",
    "encoding_of",
    "format_table",
    "kept_off_the_terminal",
    "keyword_defaults",
    "keywords_from",
    "lazy_exports",
    "listed",
    "logger",
    "messages_reworded",
    "note_registration",
    "only_messages_from",
    "overrides",
    "printer",
    "quietly",
    "quoted",
    "registrations",
    "reworded",
    "settings_renamed",
    "speaking_for",
    "suggest",
    "transcript",
    "tune_memory",
    "two_at_a_time",
    "whole_number",
]
