"""The rows of a run: which train, which carry labels, and which validate and test."""

import functools
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ladder._errors import BadInput
from ladder._messages import transcript
from ladder.data._datasets import Rows, digest_of, fingerprint_rows
from ladder.data._examples import Codec, Examples, ReadOptions, read_examples
from ladder.data._named import load_named
from ladder.data._splits import Split, split_rows
from ladder.data._whitening import ImagePreprocessing
from ladder.experiment._config import Config


@dataclass(frozen=True, eq=False)
class Source:
    """A data set as it was read, with what was said while reading it."""

    examples: Examples
    own: bool
    notes: tuple[str, ...] = ()

    @functools.cached_property
    def fingerprint(self) -> str:
        examples = self.examples
        rows = map(fingerprint_rows, (examples.features, examples.labels))
        return digest_of(*rows, examples.codec.classes)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """`x` is what the network sees, `y` is -1 for no label, and `split` holds row numbers."""

    source: Source
    split: Split
    preprocessing: ImagePreprocessing
    x: Rows

    @property
    def y(self) -> np.ndarray:
        return self.source.examples.labels


def read_options(config: Config) -> ReadOptions:
    return ReadOptions(**{f.name: getattr(config, f.name) for f in fields(ReadOptions)})


def load_source(config: Config) -> Source:
    if config.data is None:
        return _load_named(config.dataset)
    return _load_own(config.data, read_options(config), config.unlabeled_data)


def forget_sources() -> None:
    """The runs of one command share what it read; the next command reads the files again."""
    _load_named.cache_clear()
    _load_own.cache_clear()


@functools.lru_cache(1)
def _load_named(name: str) -> Source:
    data = load_named(name)
    examples = Examples(
        data.train_x, data.train_y, Codec.for_named(data), (data.test_x, data.test_y)
    )
    return Source(examples, own=False)


@functools.lru_cache(1)
def _load_own(path: str, options: ReadOptions, unlabeled_path: str | None) -> Source:
    with transcript() as notes:
        examples = read_examples(path, options, unlabeled_path=unlabeled_path)
    return Source(examples, own=True, notes=tuple(notes))


def choose_rows(config: Config, source: Source) -> Split:
    labels, classes = source.examples.labels, len(source.examples.codec.classes)
    dseed = config.seed if config.dseed is None else config.dseed
    counts: dict[str, Any] = {
        "labeled_samples": config.labeled_samples,
        "unlabeled_samples": config.unlabeled_samples,
    }
    if not source.own:
        return split_rows(
            labels, classes, dseed=dseed, valid_set_size=config.valid_set_size, **counts
        )

    valid = _hold_out(labels, config.valid_set_size, dseed)
    rest = np.setdiff1d(np.arange(len(labels)), valid)
    counts["unlabeled_samples"] = config.unlabeled_samples or len(rest)
    if (config.labeled_samples or 0) > (available := int((labels[rest] >= 0).sum())):
        raise BadInput(
            f"--labeled-samples is {config.labeled_samples}, but only {available} rows have a "
            "label. Leave it out to use them all."
        )
    within = split_rows(labels[rest], classes, dseed=dseed, valid_set_size=0, **counts)
    split = Split(rest[within.train], rest[within.labeled], valid)
    if config.labeled_samples is None:  # A limit on the pool must not throw labels away.
        return replace(split, labeled=rest[labels[rest] >= 0])
    return split


def _hold_out(labels: np.ndarray, count: int, dseed: int) -> np.ndarray:
    """Labelled rows to validate on, never the last of their class."""
    labeled = np.random.RandomState(dseed).permutation(np.flatnonzero(labels >= 0))
    spare = np.delete(labeled, np.unique(labels[labeled], return_index=True)[1])
    if count > len(spare):
        raise BadInput(
            f"--valid-set-size is {count}, but only {len(spare)} labelled rows can be spared. "
            "Lower it, or leave it out: the error is estimated without a validation set."
        )
    return np.sort(spare[:count])


def prepare(config: Config, source: Source, split: Split) -> TrainingData:
    """Fit the preprocessing on the training rows alone, and apply it."""
    features = source.examples.features
    preprocessing = ImagePreprocessing.fit(
        features, contrast_norm=config.contrast_norm, whiten_zca=config.whiten_zca, rows=split.train
    )
    x = features if preprocessing.is_identity else preprocessing.apply(features)
    return TrainingData(source, split, preprocessing, x)
