"""`ladder predict`."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from ladder.base import BadInput, logger
from ladder.cli import _flags
from ladder.cli._new_data import add_model_and_reading, open_for_new_data

_OTHER_FORMATS = ".xlsm .xls .ods .tsv .json .jsonl .feather .npy .npz .h5 .hdf5 .gz .bz2 .xz .zip"


def add_parser(commands: _flags.Commands) -> None:
    parser = _flags.add_command(commands, "predict", run, "classify the rows of a file")
    add_model_and_reading(parser, "id_column")
    parser.add_argument("file", type=Path, metavar="FILE", help="the rows to classify")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="OUT", help="a .csv, .xlsx or .parquet file"
    )


def run(args: argparse.Namespace) -> int:
    """Write a row for each input row: prediction, confidence, and each class's probability."""
    from ladder.io import write_csv, write_table
    from ladder.storage import make_writable_folder, replacing

    output = args.output
    inputs = [path.resolve() for path in (args.file, args.source, args.source / "model.h5")]
    if output and (output.is_dir() or output.resolve() in inputs):
        raise BadInput(f"-o {output} is a folder or one of the inputs. Name another file.")
    if output and output.suffix.lower() in _OTHER_FORMATS.split():
        raise BadInput(
            f"Predictions are written as CSV, .xlsx or .parquet, not as {output.suffix}. Give "
            f"-o {output.with_suffix('.csv')}."
        )
    model, options = open_for_new_data(args)
    codec = replace(model.codec, id_column=options.id_column or model.codec.id_column)
    chunks = codec.read(args.file, with_labels=False, options=options)
    answers = ((chunk.ids, model.answers(chunk.features)) for chunk in chunks)
    header, rows = codec.predictions_table(answers)
    if output is None:
        write_csv(sys.stdout, header, rows)
    elif output.exists() and not output.is_file():  # A pipe or a device must not be replaced.
        write_table(output, output.suffix, header, rows)
    else:
        make_writable_folder(output.parent)
        with replacing(output.resolve()) as partial:
            write_table(partial, output.suffix, header, rows)
        logger.info(f"Wrote {output}.")
    return 0
