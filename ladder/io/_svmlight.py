"""Sparse rows in the svmlight, or libsvm, format."""

import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from ladder.base import BadInput, SparseMatrix
from ladder.io._bytes import open_bytes
from ladder.io._chunk import RawChunk, ReadRequest

MAX_FEATURES = 10_000_000

_CHUNK_LINES = 10_000
_LINE = re.compile(rb"\s*[-+.,\deE]+([ \t]+qid:\d+)?[ \t]+\d+:[-+.\d]\S*(\s|$)")


def looks_like_svmlight(start: bytes) -> bool:
    """Whether the first row with more than a label has the form `label index:value`."""
    for line in start.removeprefix(b"\xef\xbb\xbf").splitlines():
        row = line.partition(b"#")[0].strip()
        if row and not row.lstrip(b"+-").isdigit():
            return bool(_LINE.match(row)) and b"," not in row
    return False


def read_svmlight(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    if request.part == "test":
        return
    with open_bytes(path) as file, io.TextIOWrapper(file, "utf-8-sig", "replace") as text:
        rows = (
            (number, line)
            for number, whole_line in enumerate(text, 1)
            if (line := whole_line.partition("#")[0].strip())
        )
        if not (block := list(islice(rows, _CHUNK_LINES))):
            raise BadInput(f"{path} is empty. Save or export it again.")
        while block:
            x, y = _parse(block, path)
            lines = np.array([number for number, _ in block])
            yield RawChunk(str(path), x, y, lines=lines, options=request.options, open_ended=True)
            block = list(islice(rows, _CHUNK_LINES))


def _parse(block: list[tuple[int, str]], path: Path) -> tuple[SparseMatrix, np.ndarray]:
    from sklearn.datasets import load_svmlight_file

    content = io.BytesIO("\n".join(line for _, line in block).encode())
    try:
        # Guessing whether indices start at 0 or 1 could shift one file's columns against another's.
        x, y = load_svmlight_file(content, zero_based=True)
        if x.shape[1] > MAX_FEATURES:
            raise ValueError(f"the index {x.shape[1] - 1} is beyond the limit of {MAX_FEATURES:,}")
    except (ValueError, OverflowError) as error:
        if len(block) > 1:  # scikit-learn does not say which line is at fault, so halve the block.
            _parse(block[: len(block) // 2], path)
            _parse(block[len(block) // 2 :], path)
        raise BadInput(
            f"{path}, row {block[0][0]}: {str(error).rstrip('.')}. A row is a whole number for "
            "its label, then index:value pairs in rising order, as in `2 1:0.5 7:1`."
        ) from error
    return x, y
