"""Rounds of labelling: a run makes way for the next, and is compared with it."""

import itertools
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from ladder import migrations
from ladder.automl import Estimate
from ladder.base import BadInput, logger
from ladder.config import Config
from ladder.runs._plan import Plan
from ladder.runs._run_folder import RunFolder
from ladder.storage import check_not_in_use

_SIBLINGS_TRIED = 50
_QUESTION = ("label_column", "sheet", "task")
_OF_A_RUN = ("checkpoints", "log.jsonl", "log.txt", "report.html")


def make_way(folder: RunFolder) -> None:
    """Move a run to `earlier/1`, or the first number free. Its settings stay until replaced."""
    last = folder.held_out, folder.model, folder.preprocessor
    names = (*_OF_A_RUN, *(path.name for path in last), *migrations.FORMER_FOLDERS)
    for name in (*names, folder.config.name):  # Or the run would end up in two places.
        check_not_in_use(folder.path / name)
    places = (folder.path / "earlier" / str(number) for number in itertools.count(1))
    (place := next(place for place in places if not place.exists())).mkdir(parents=True)
    shutil.copy(folder.config, place)
    for name in names:
        with suppress(FileNotFoundError):
            (folder.path / name).rename(place / name)
    logger.info(f"The run that was in {folder.path} is now in {place}.")


def comparison(plan: Plan, folder: RunFolder, now: Estimate) -> str:
    """With the newest run on the same file with another number of labels, in or beside this one."""
    within, beside = folder.path.glob("earlier/*/model.h5"), folder.path.parent.glob("*/model.h5")
    worded = plan.dataset.task.wording.format
    for path in (*_newest_first(within), *_newest_first(beside)) if now.interval else ():
        with suppress(BadInput, OSError):
            stored = RunFolder(path.parent).read()
            if not stored or not _asks_alike(Config.of(stored.settings), plan.config):
                continue
            then = migrations.load_model(path).estimate
            if then and then.interval and then.metric == now.metric and then.labels != now.labels:
                fewer = " It has fewer labels. Does `labels` name the files of all rounds?"
                return (
                    f"The last round, in {path.parent}, estimated {worded(then.error)} from "
                    f"{then.labels} labels; this one, {worded(now.error)}."
                ) + fewer * (then.labels > now.labels)
    return ""


def _asks_alike(then: Config, now: Config) -> bool:
    return (
        Path(then.files.data or "") == Path(now.files.data or "").absolute()
        and all(getattr(then.reading, name) == getattr(now.reading, name) for name in _QUESTION)
        and not (then.rows.labeled_samples or now.rows.labeled_samples)
    )


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: -path.stat().st_mtime)[:_SIBLINGS_TRIED]
