"""Sparse rows in the svmlight, or libsvm, format."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from ladder.base import BadInput, SparseMatrix, logger
from ladder.table._arrays import array_table
from ladder.table._bytes import open_bytes, open_text
from ladder.table._places import Places
from ladder.table._request import ReadRequest
from ladder.table._table import Array, Table

MAX_FEATURES = 10_000_000

_CHUNK_LINES = 10_000
_LINE = re.compile(rb"\s*[-+.,\deE]+([ \t]+qid:\d+)?[ \t]+\d+:[-+.\d]\S*(\s|$)")


def looks_like_svmlight(start: bytes) -> bool:
    """Whether the first row with more than a label has the form `label index:value`."""
    for line in start.splitlines():
        row = line.partition(b"#")[0].strip()
        if row and not row.lstrip(b"+-").isdigit():
            return bool(_LINE.match(row)) and b"," not in row
    return False


def read_svmlight(path: Path, request: ReadRequest) -> Iterator[Table]:
    if request.part == "test":
        return iter(())
    settled = request.options.unlabeled_value is not None
    if request.part == "train" and request.needs_labels and not settled:
        return iter(_settle_no_label(path, list(_chunks(path, request))))
    return _chunks(path, request)


def _chunks(path: Path, request: ReadRequest) -> Iterator[Table]:
    with open_text(path, request.options.encoding) as text:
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
            array, places = Array(x, open_ended=True), Places(str(path), lines)
            yield array_table(array, str(path), request.options, y, places=places)
            block = list(islice(rows, _CHUNK_LINES))


def _settle_no_label(path: Path, chunks: list[Table]) -> list[Table]:
    """Return the chunks with `unlabeled_value` inferred, if the labels are -1, 0 and 1.

    SVMlight writes 0 for no label, and scikit-learn writes -1.
    """
    labels = [chunk.label.numbers.values for chunk in chunks if chunk.label]
    values, counts = np.unique(np.concatenate(labels), return_counts=True)
    if values.tolist() != [-1, 0, 1]:
        return chunks
    with open_bytes(path) as file:
        signed = any(line.lstrip().startswith(b"+1") for line in file)
    if not signed and max(counts[:2]) <= counts.sum() / 2:
        raise BadInput(
            f"{path} has the labels -1, 0 and 1. Say which means no label, with "
            "`unlabeled_value=0` or `unlabeled_value=-1`, or that none does, with "
            "`unlabeled_value=''`."
        )
    marker = "0" if signed or counts[1] > counts[0] else "-1"
    logger.warning(f"In {path}, {marker} is taken for no label. If not, give `unlabeled_value`.")
    return [
        replace(chunk, options=replace(chunk.options, unlabeled_value=marker)) for chunk in chunks
    ]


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
