"""What `evaluate` and `predict` share: opening a model, and how to read a new file for it."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ladder.cli import _flags
from ladder.config import ReadOptions, group_of

if TYPE_CHECKING:
    from ladder.automl import Model

_RUNNING = ("device", "valid_batch_size", "pretrained")
# These describe a file, not the data, so the training file's values do not carry over.
_FILE_FORMAT = ("decimal", "encoding", "sheet")


def add_model_and_reading(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument("source", type=Path, metavar="RUN", help="a run folder or a model.h5")
    _flags.add_plugin(parser)
    _flags.add_settings(
        parser, lambda s: s.name in (*_RUNNING, *_FILE_FORMAT, "column_type", *more)
    )


def open_for_new_data(args: argparse.Namespace) -> tuple[Model, ReadOptions]:
    from ladder.devices import use_compilation_cache
    from ladder.runs import open_model

    (given,) = _flags.runs_from(args)
    _flags.load_plugins(args)
    use_compilation_cache()
    model = open_model(args.source, {k: v for k, v in given.items() if k in _RUNNING})
    stored = model.config.settings() | dict.fromkeys(_FILE_FORMAT)
    given["column_type"] = stored["column_type"] + given.get("column_type", ())
    return model, group_of(ReadOptions, stored | given)
