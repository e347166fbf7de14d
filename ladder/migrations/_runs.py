"""The settings and files of run folders from earlier releases."""

from dataclasses import replace
from pathlib import Path

from ladder.base import StateDict, logger
from ladder.config import IN_MEMORY, FileSettings
from ladder.labels import History

FORMER_FOLDERS = ("learners", "trained-on")


def upgraded_run(stored: StateDict) -> StateDict:
    """Return the contents of a run's `config.toml`, upgraded to the current format."""
    if stored.get("format_version", 1) > 1 or not isinstance(run := stored.get("run"), dict):
        return stored
    is_blend = bool(stored.get("folds")) or stored.get("learners", ["ladder"]) != ["ladder"]
    in_memory = {"data": IN_MEMORY} if run.get("fitted_on_arrays") else {}
    return stored | in_memory | {"run": run | {"resumable": not is_blend}}


def label_history(path: Path, data: str | None, began: float) -> History:
    """Load a run's label history, or make one for a run from before histories were kept.

    In such a run, a file of labels always overrode the table's own labels.
    """
    if path.is_file():
        return History.load(path)
    table = Path(data or "")
    return History(files_prevailed=table.exists() and table.stat().st_mtime <= began)


def surviving_files(folder: Path, files: FileSettings) -> FileSettings:
    """Return a run's files; or, if its table has gone, the copies that format 1 kept of them."""
    copies = _copies(files, folder)
    if files.data and not Path(files.data).exists() and Path(copies.data or "").exists():
        logger.warning("The data have gone, so the run's own copy is read.")
        return copies
    return files


def _copies(files: FileSettings, folder: Path) -> FileSettings:
    def copy(role: str, path: str | None) -> str | None:
        return path and str(folder / "trained-on" / f"{role}{Path(path).suffix}")

    return replace(
        files,
        data=copy("table", files.data),
        unlabeled_data=copy("unlabeled", files.unlabeled_data),
        labels=tuple(str(copy(f"labels{n}", path)) for n, path in enumerate(files.labels, 1)),
    )
