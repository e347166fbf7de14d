"""The data of a run, read once for all the runs of a command."""

import functools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from ladder.base import BadInput, SavedState, transcript
from ladder.config import FileSettings, ReadOptions
from ladder.data import digest_of, fingerprint_rows
from ladder.datasets._named import load_named
from ladder.features import Examples, read_examples


@dataclass(frozen=True, eq=False)
class Source:
    """A data set as it was read, with what was said while reading it."""

    examples: Examples
    own: bool
    notes: tuple[str, ...] = ()
    #: What an estimator has seen of its `X`, for the model file.
    inputs: SavedState | None = None

    @functools.cached_property
    def fingerprint(self) -> str:
        """It covers the features, so it can be compared only within one version of those."""
        examples = self.examples
        features = examples.identity or [fingerprint_rows(examples.features)]
        return digest_of(
            *features, fingerprint_rows(examples.labels), examples.codec.task.identity()
        )


def load_source(
    dataset: str, files: FileSettings, reading: ReadOptions, version: int, device: str | None = None
) -> Source:
    if files.data is None:
        return _load_named(dataset)
    return _load_own(replace(files, test_data=None), reading, version, device)


def forget_sources() -> None:
    """The runs of one command share what it read; the next command reads the files again."""
    _load_named.cache_clear()
    _load_own.cache_clear()


@functools.lru_cache(1)
def _load_named(name: str) -> Source:
    return Source(load_named(name).examples(), own=False)


@functools.lru_cache(1)
def _load_own(
    files: FileSettings, options: ReadOptions, version: int, device: str | None
) -> Source:
    with transcript() as notes:
        examples = read_examples(
            files.data or "",
            options,
            unlabeled_path=files.unlabeled_data,
            version=version,
            device=device,
            labels_paths=files.labels,
        )
    return Source(examples, own=True, notes=tuple(notes))


@contextmanager
def reading_ahead(dataset: str | None) -> Iterator[None]:
    """Read a prepared data set on another core while the block runs."""

    def read() -> None:
        with suppress(BadInput):  # The run that needs it says so.
            _ = _load_named(dataset).fingerprint

    with ThreadPoolExecutor(1) as pool:
        if dataset not in (None, "digits"):  # That one is mostly an import, which takes turns.
            pool.submit(read)
        yield
