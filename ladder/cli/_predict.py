"""`ladder predict`."""

import argparse
from pathlib import Path

from ladder.cli import _flags
from ladder.cli._new_data import add_model_and_reading, open_for_new_data


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "predict", run, "predict for the rows of a file")
    add_model_and_reading(parser, "id_column")
    parser.add_argument("file", type=Path, metavar="FILE", help="the rows to predict for")
    parser.add_argument(
        "--flag-unusual", action="store_true", help="add a column for rows unlike any in training"
    )
    _flags.add_reasons(parser)
    _flags.add_output(parser)


def run(args: argparse.Namespace) -> int:
    """Write a row for each input row: a class and the probabilities, or a number and its range."""
    from ladder.active import write_output
    from ladder.automl import predictions_for
    from ladder.runs import files_of
    from ladder.storage import check_output

    check_output(args.output, (args.file, *files_of(args.source)))
    model, options = open_for_new_data(args)
    table = predictions_for(
        model, args.file, options, flag_unusual=args.flag_unusual, reasons=args.reasons
    )
    write_output(args.output, table, model.preprocessor.schema.label_column)
    return 0
