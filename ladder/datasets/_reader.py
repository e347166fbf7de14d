"""The data of a run, read once for all the runs of a command."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

from ladder.base import BadInput, transcript
from ladder.config import Config
from ladder.datasets._dataset import Dataset
from ladder.datasets._named import load_named
from ladder.datasets._preprocessor import Preprocessor
from ladder.datasets._reading import Round, read_dataset


class DatasetReader:
    """Keeps the last data set that it read, for as long as its owner keeps it.

    Attributes:
        notes: The messages that were logged while that data set was read.
    """

    def __init__(self) -> None:
        self._last: tuple[object, Dataset] | None = None
        self.notes: tuple[str, ...] = ()

    def read(
        self, config: Config, preprocessor: Preprocessor | None = None, earlier: Round | None = None
    ) -> Dataset:
        """Return a run's data, by its stored preprocessor or else by a new one."""
        files, device = config.files, config.launch.device
        if files.data is None:
            return self._named(config.rows.dataset)
        key: tuple[object, ...] = (
            files,
            config.reading,
            device,
            preprocessor and preprocessor.to_bytes(),
        )
        key += (earlier and earlier.origin,)
        if not self._last or self._last[0] != key:
            with transcript() as notes:
                dataset = read_dataset(
                    files.data,
                    config.reading,
                    unlabeled=files.unlabeled_data,
                    labels=files.labels,
                    device=device,
                    preprocessor=preprocessor,
                    earlier=earlier,
                )
                self._last = key, dataset.in_key_order()
            self.notes = tuple(notes)
        return self._last[1]

    @contextmanager
    def reading_ahead(self, name: str | None) -> Iterator[None]:
        """Read a prepared data set on another core while the block runs."""

        def read(name: str) -> None:
            with suppress(BadInput):  # The run that needs the data reports the error.
                _ = self._named(name).fingerprint

        with ThreadPoolExecutor(1) as pool:
            if name and name != "digits":  # Loading digits is mostly an import, which would block.
                pool.submit(read, name)
            yield

    def _named(self, name: str) -> Dataset:
        if not self._last or self._last[0] != name:
            self._last, self.notes = (name, load_named(name).dataset()), ()
        return self._last[1]
