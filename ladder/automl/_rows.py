"""The rows of a run: which train, which carry labels, and which validate and test."""

from dataclasses import replace

import numpy as np

from ladder.base import BadInput, SettingValue
from ladder.config import Config, RowSettings
from ladder.datasets import Dataset, ImagePreprocessing, Split, split_rows
from ladder.learners import TrainingData


def choose_rows(rows: RowSettings, seed: int, dataset: Dataset) -> Split:
    """Split the data set's rows into training, labelled and validation rows."""
    task = dataset.task
    labels, classes = task.strata(dataset.labels), task.num_outputs
    dseed = seed if rows.dseed is None else rows.dseed
    counts: dict[str, SettingValue] = {
        "labeled_samples": rows.labeled_samples,
        "unlabeled_samples": rows.unlabeled_samples,
    }
    if dataset.is_built_in:
        return split_rows(
            labels, classes, dseed=dseed, valid_set_size=rows.valid_set_size, **counts
        )

    unreadable = np.isin(np.arange(len(labels)), dataset.unreadable)
    valid = _hold_out(np.where(unreadable, -1, labels), rows.valid_set_size, dseed)
    rest = np.setdiff1d(np.flatnonzero(~unreadable), valid)
    # A `dseed` of 0 asks for the rows in the order of their file.
    if not dseed:
        rest = rest[np.argsort(dataset.positions[rest])]
    counts["unlabeled_samples"] = rows.unlabeled_samples or len(rest)
    if (rows.labeled_samples or 0) > (available := int((labels[rest] >= 0).sum())):
        raise BadInput(
            f"`labeled_samples` is {rows.labeled_samples}, but only {available} rows have a "
            "label. Leave it out to use them all."
        )
    within = split_rows(labels[rest], classes, dseed=dseed, valid_set_size=0, **counts)
    split = Split(rest[within.train], rest[within.labeled], valid)
    if rows.labeled_samples is None:  # A limit on the pool must not throw labels away.
        return replace(split, labeled=rest[labels[rest] >= 0])
    return split


def _hold_out(labels: np.ndarray, count: int, dseed: int) -> np.ndarray:
    """Draw `count` labelled rows for validation, leaving at least one of each class to train on."""
    labeled = np.random.RandomState(dseed).permutation(np.flatnonzero(labels >= 0))
    spare = np.delete(labeled, np.unique(labels[labeled], return_index=True)[1])
    if count > len(spare):
        raise BadInput(
            f"`valid_set_size` is {count}, but only {len(spare)} labelled rows can be spared. "
            "Lower it, or leave it out: the error is estimated without a validation set."
        )
    return np.sort(spare[:count])


def training_data(dataset: Dataset, config: Config) -> tuple[TrainingData, ImagePreprocessing]:
    """Return the split and scaled data, and the whitening fitted on its training rows."""
    split, x = choose_rows(config.rows, config.schedule.seed, dataset), dataset.features
    whitening = ImagePreprocessing.fit(x, **vars(config.preprocessing), rows=split.train)
    x, y = x if whitening.is_identity else whitening.apply(x), dataset.task.scaled(dataset.labels)
    return TrainingData(
        x, y, split, dataset.task, dataset.identity or dataset.fingerprint
    ), whitening
