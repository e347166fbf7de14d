"""What `evaluate` and `predict` share: opening a model, and how to read a new file for it."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ladder.cli import _flags

if TYPE_CHECKING:
    from ladder.data._read_options import ReadOptions
    from ladder.experiment._model import Model

_RUNNING = ("device", "valid_batch_size")
# These describe a file, not the data, so the training file's values do not carry over.
_FILE_FORMAT = ("decimal", "encoding", "sheet")


def add_model_and_reading(parser: argparse.ArgumentParser, *more: str) -> None:
    parser.add_argument("source", type=Path, metavar="RUN", help="a run folder or a model.h5")
    _flags.add_plugin(parser)
    _flags.add_settings(parser, lambda s: s.name in (*_RUNNING, *_FILE_FORMAT, *more))


def open_for_new_data(args: argparse.Namespace) -> tuple[Model, ReadOptions]:
    from ladder.experiment._data import read_options
    from ladder.experiment._opening import open_model

    (given,) = _flags.runs_from(args)
    _flags.load_plugins(args)
    model = open_model(args.source, **{k: v for k, v in given.items() if k in _RUNNING})
    changes: dict[str, Any] = dict.fromkeys(_FILE_FORMAT) | given
    return model, read_options(replace(model.config, **changes))
