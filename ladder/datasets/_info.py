"""What a file holds: how training would read it, and the splits of an HDF5 data set."""

from collections.abc import Sequence
from pathlib import Path

from ladder.base import StateDict, format_table, listed
from ladder.config import ReadOptions
from ladder.data import FuelFile
from ladder.datasets._encoding import Encoder
from ladder.datasets._reading import read_pool
from ladder.labels import gather_labels
from ladder.pretrained import PretrainedNetworks
from ladder.schema import Schema, infer_schema
from ladder.table import Notices, ReadRequest, read_table, stored_json
from ladder.tasks import AnyLabel


def schema_of(
    path: Path, options: ReadOptions, labels: Sequence[str] = (), unlabeled: str | None = None
) -> Schema:
    """Return the schema that training would give a file, which need not have any label yet."""
    table = read_table(
        path, ReadRequest(options, needs_labels=bool(options.label_column and not labels))
    )
    gathered, pool = gather_labels(table, labels), unlabeled and read_pool(unlabeled, table)
    has_labels = (
        AnyLabel().targets(gathered.column, options.unlabeled_value, Notices()) >= 0
    ).any()
    known = None if has_labels else (AnyLabel(), None)
    networks = PretrainedNetworks(options.pretrained or ("none",))
    schema = infer_schema(gathered, networks, pool=pool or None, known=known)
    if not schema.array:  # A cell that training would refuse is named here too.
        Encoder(schema).encode(table, Notices(silent=True))
    return schema


def file_info(path: Path) -> StateDict:
    """The splits, sources, classes and columns of a file, in types that JSON can hold."""
    with FuelFile(path) as file:
        splits = {
            split: {
                source: {
                    "shape": list(rows.shape),
                    "dtype": "text" if rows.is_text else str(rows.dtype),
                    "axis_labels": list(rows.axis_labels),
                }
                for name in sources
                for source, rows in file.select([split], [name]).items()
            }
            for split, sources in file.splits.items()
        }
        columns = stored_json(file, "columns")
        return {
            "path": str(path),
            "format_version": file.version or None,
            "splits": splits,
            "classes": stored_json(file, "classes"),
            "columns": columns and list(columns),
            "sparse_columns": stored_json(file, "sparse_columns"),
        }


def format_info(info: StateDict) -> str:
    """Return what `file_info` gives as a table for people to read."""
    table = [
        {
            "split": split,
            "source": source,
            "shape": " × ".join(map(str, about["shape"])),
            "type": about["dtype"],
            "axes": ", ".join(about["axis_labels"]) if any(about["axis_labels"]) else "",
        }
        for split, sources in info["splits"].items()
        for source, about in sources.items()
    ]
    lines = [info["path"], format_table(table) if table else "No split has a source."]
    lines += [f"{key}: {listed(info[key], 20)}" for key in ("classes", "columns") if info[key]]
    if info["sparse_columns"]:
        lines.append(f"features: sparse, {info['sparse_columns']} columns")
    return "\n".join(lines)
