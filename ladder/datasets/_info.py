"""What an HDF5 data set holds."""

from pathlib import Path

from ladder.base import StateDict, format_table, listed
from ladder.data import FuelFile
from ladder.io import stored_json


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
