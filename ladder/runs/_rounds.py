"""Rounds of labelling: archives the previous run, and compares a new run with it."""

import itertools
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ladder import migrations
from ladder.automl import Estimate
from ladder.base import BadInput, logger
from ladder.config import IN_MEMORY, Config
from ladder.datasets import Round
from ladder.runs._plan import Plan
from ladder.runs._run_folder import RunFolder, StoredRun
from ladder.storage import check_not_in_use

_SIBLINGS_TRIED = 50
_QUESTION = ("label_column", "sheet")
_OF_A_RUN = ("checkpoints", "log.jsonl", "log.txt", "report.html")


def archive_previous_run(folder: RunFolder) -> None:
    """Move a run's files to `earlier/1`, or the first number free. `config.toml` is copied."""
    last = folder.held_out, folder.model, folder.preprocessor, folder.history
    names = (*_OF_A_RUN, *(path.name for path in last), *migrations.FORMER_FOLDERS)
    # Every file is checked before any is moved, so that the run is never split between two places.
    for name in (*names, folder.config.name):
        check_not_in_use(folder.path / name)
    places = (folder.path / "earlier" / str(number) for number in itertools.count(1))
    (place := next(place for place in places if not place.exists())).mkdir(parents=True)
    shutil.copy(folder.config, place)
    for name in names:
        with suppress(FileNotFoundError):
            (folder.path / name).rename(place / name)
    logger.info(f"The run that was in {folder.path} is now in {place}.")


def last_round(folder: RunFolder, config: Config) -> Round | None:
    """Return what the newest run on the same table has left, in this folder or beside it."""
    for earlier, stored in _rounds(folder, config, labels_suffice=True):
        with suppress(BadInput, OSError):
            then = Config.of(stored.settings)
            # Where the settings have changed, the user has overruled what that round found.
            is_alike = replace(then.reading, pretrained=()) == replace(
                config.reading, pretrained=()
            )
            has_schema = is_alike and earlier.history.is_file()
            schema = (
                migrations.load_preprocessor(earlier.preprocessor).schema if has_schema else None
            )
            return Round(earlier.path, schema, earlier.label_history(stored))
    return None


def comparison(plan: Plan, folder: RunFolder, now: Estimate) -> str:
    """Return a sentence on the estimate of the last run before this one that had other data."""
    current, worded = folder.read(), plan.dataset.task.metric.wording.format
    if not (current and now.interval) or plan.config.rows.labeled_samples:
        return ""
    for earlier, stored in _rounds(folder, plan.config):
        is_before = stored.began < current.began and stored.fingerprint != current.fingerprint
        if not is_before or stored.settings.get("labeled_samples"):
            continue
        with suppress(BadInput, OSError):
            then = migrations.load_model(earlier.model).estimate
            if then is None or then.metric != now.metric:
                continue
            result = f"estimated {worded(then.error)}" if then.interval else "had no estimate"
            fewer = " It has fewer labels. Does `labels` name the files of all rounds?"
            return (
                f"The last round, in {earlier.path}, {result} from {then.labels} labels; this one, "
                f"{worded(now.error)}."
            ) + fewer * (then.labels > now.labels)
    return ""


def _rounds(
    folder: RunFolder, config: Config, *, labels_suffice: bool = False
) -> list[tuple[RunFolder, StoredRun]]:
    """Return the runs in and beside a folder that ask the same of the same table, the newest first.

    Args:
        labels_suffice: Whether a run on another file counts, if it had a file of labels in common.
    """
    if config.files.data in (None, IN_MEMORY):
        return []
    rounds, patterns = (
        [],
        (folder.path.glob("earlier/*/config.toml"), folder.path.parent.glob("*/config.toml")),
    )
    for path in (path for paths in patterns for path in _newest_first(paths)):
        with suppress(BadInput, OSError):
            if stored := RunFolder(path.parent).read():
                then = Config.of(stored.settings)
                shares_labels = labels_suffice and _paths(then.files.labels) & _paths(
                    config.files.labels
                )
                is_same_table = _paths([then.files.data or ""]) == _paths([config.files.data or ""])
                asks_alike = all(
                    getattr(then.reading, n) == getattr(config.reading, n) for n in _QUESTION
                )
                if asks_alike and (is_same_table or shares_labels):
                    rounds.append((RunFolder(path.parent), stored))
    return sorted(rounds, key=lambda pair: -pair[1].began)


def _paths(names: Iterable[str]) -> set[Path]:
    return {Path(name).resolve() for name in names if name != IN_MEMORY}


def _newest_first(paths: Iterable[Path]) -> list[Path]:
    with suppress(OSError):
        return sorted(paths, key=lambda path: -path.stat().st_mtime)[:_SIBLINGS_TRIED]
    return []
