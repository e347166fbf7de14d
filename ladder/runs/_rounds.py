"""Rounds of labelling: a run keeps a copy of its table, makes way for the next, and is compared."""

import itertools
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ladder.artifacts import Model
from ladder.base import BadInput, SavedState, logger
from ladder.config import Config, FileSettings
from ladder.ensemble import PESSIMISTIC
from ladder.runs._plan import Plan
from ladder.runs._run_folder import RunFolder
from ladder.storage import replacing

_COPIES = "trained-on"
_MOST_BYTES_KEPT = 50_000_000
_SIBLINGS_TRIED = 50
_QUESTION = ("label_column", "sheet", "task")
_OF_A_RUN = ("checkpoints", "learners", "log.jsonl", "log.txt", "report.html", _COPIES, "model.h5")


def keep_copies(plan: Plan, folder: RunFolder) -> None:
    """So that the report and the other commands outlast an edit of the user's files."""
    files, codec = plan.config.files, plan.source.examples.codec
    originals = [Path(path) for path in _paths(files)]
    if not originals or codec.table is None or codec.reads_photos():
        return
    if (
        all(map(Path.is_file, originals))
        and sum(p.stat().st_size for p in originals) <= _MOST_BYTES_KEPT
    ):
        for original, copy in zip(
            originals, map(Path, _paths(copies_of(files, folder))), strict=True
        ):
            if not (copy.exists() and folder.has_progress):
                copy.parent.mkdir(exist_ok=True)
                with replacing(copy) as partial:
                    shutil.copyfile(original, partial)


def copies_of(files: FileSettings, folder: RunFolder) -> FileSettings:
    def copy(role: str, path: str | None) -> str | None:
        return path and str(folder.path / _COPIES / f"{role}{Path(path).suffix}")

    return replace(
        files,
        data=copy("table", files.data),
        unlabeled_data=copy("unlabeled", files.unlabeled_data),
        labels=tuple(str(copy(f"labels{n}", path)) for n, path in enumerate(files.labels, 1)),
    )


def make_way(folder: RunFolder, plan: Plan) -> None:
    """Move a run to `earlier/1`, or the first number free. Its settings stay until replaced."""
    kept = (folder.path / _COPIES).resolve()
    if any(Path(path).resolve().is_relative_to(kept) for path in _paths(plan.config.files)):
        raise BadInput(f"`overwrite` would move {kept}, which holds the data. Copy them elsewhere.")
    places = (folder.path / "earlier" / str(number) for number in itertools.count(1))
    (place := next(place for place in places if not place.exists())).mkdir(parents=True)
    shutil.copy(folder.config, place)
    for name in _OF_A_RUN:
        with suppress(FileNotFoundError):
            (folder.path / name).rename(place / name)
    logger.info(f"The run that was in {folder.path} is now in {place}.")


def comparison(plan: Plan, folder: RunFolder, findings: SavedState) -> str:
    """With the newest run on the same file with another number of labels, in or beside this one."""
    task, count = plan.source.examples.codec.task, findings.get("labels")
    key = f"estimated_{task.headline}"
    within, beside = folder.path.glob("earlier/*/model.h5"), folder.path.parent.glob("*/model.h5")
    for path in (*_newest_first(within), *_newest_first(beside)) if key in findings else ():
        with suppress(BadInput, OSError):
            stored = RunFolder(path.parent).read()
            if not stored or not _asks_alike(Config.of(stored.settings), plan.config):
                continue
            then = Model.load(path).training.get("findings", {})
            if key in then and then.get("labels", count) != count:
                now, before = (task.wording.format(each[key]) for each in (findings, then))
                remark = "" if plan.config.files.labels else f"\n{PESSIMISTIC}"
                if then["labels"] > count:
                    remark = " It has fewer labels. Does `labels` name the files of all rounds?"
                return (
                    f"The last round, in {path.parent}, estimated {before} from "
                    f"{then['labels']} labels; this one, {now}.{remark}"
                )
    return ""


def _asks_alike(then: Config, now: Config) -> bool:
    return (
        then.files.data == str(Path(now.files.data or "").absolute())
        and all(getattr(then.reading, name) == getattr(now.reading, name) for name in _QUESTION)
        and not (then.rows.labeled_samples or now.rows.labeled_samples)
    )


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: -path.stat().st_mtime)[:_SIBLINGS_TRIED]


def _paths(files: FileSettings) -> list[str]:
    return [path for path in (files.data, files.unlabeled_data, *files.labels) if path]
