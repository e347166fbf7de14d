"""What `evaluate` and `predict` share: opening a model, and how to read a new file for it."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ladder.cli import _flags
from ladder.config import ReadOptions

if TYPE_CHECKING:
    from ladder.automl import Model

_RUNNING = ("device", "valid_batch_size", "pretrained")
_READING = ("decimal", "encoding", "sheet", "column_type", "rename_columns")


def add_model_and_reading(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument("source", type=Path, metavar="RUN", help="a run folder or a model.h5")
    _flags.add_plugin(parser)
    _flags.add_settings(parser, lambda s: s.name in (*_RUNNING, *_READING, *more))


def open_for_new_data(args: argparse.Namespace) -> tuple[Model, ReadOptions]:
    from ladder.devices import use_compilation_cache
    from ladder.runs import open_model, options_for_new_data

    (given,) = _flags.runs_from(args)
    _flags.load_plugins(args)
    use_compilation_cache()
    model = open_model(args.source, {k: v for k, v in given.items() if k in _RUNNING})
    return model, options_for_new_data(model, given)
