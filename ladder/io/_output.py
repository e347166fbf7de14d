"""Where a command's table goes: to standard output, or whole into a file."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from ladder.base import BadInput, Cell, logger
from ladder.io._writing import Cells, write_csv, write_table
from ladder.storage import make_writable_folder, replacing

_OTHER_FORMATS = ".xlsm .xls .ods .tsv .json .jsonl .feather .npy .npz .h5 .hdf5 .gz .bz2 .xz .zip"


def check_output(output: Path | None, inputs: Iterable[str | Path | None]) -> None:
    if output is None:
        return
    if output.is_dir() or output.resolve() in [Path(path).resolve() for path in inputs if path]:
        raise BadInput(f"-o {output} is a folder or one of the inputs. Name another file.")
    if output.suffix.lower() in _OTHER_FORMATS.split():
        raise BadInput(
            f"Tables are written as CSV, .xlsx or .parquet, not as {output.suffix}. Give "
            f"-o {output.with_suffix('.csv')}."
        )


def write_output(
    output: Path | None, header: Sequence[Cell], rows: Cells, separator: str = ","
) -> None:
    if output is None:
        write_csv(sys.stdout, header, rows, separator)
    elif output.exists() and not output.is_file():  # A pipe or a device must not be replaced.
        write_table(output, output.suffix, header, rows, separator)
    else:
        make_writable_folder(output.parent)
        with replacing(output.resolve()) as partial:
            write_table(partial, output.suffix, header, rows, separator)
        logger.info(f"Wrote {output}.")
