"""Embeddings by the digest of their content, kept from one run to the next."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np

from ladder.base import logger
from ladder.devices import cache_root

#: Raise it with any change to how a photo or a text becomes a vector.
_VERSION = 1
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)"


class Cache:
    """It only saves time, so a full disk or a damaged file is no error."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, key: bytes) -> np.ndarray | None:
        with suppress(sqlite3.Error):
            for (data,) in self._database.execute("SELECT vector FROM vectors WHERE key=?", [key]):
                return np.frombuffer(data, "<f4")
        return None

    def put(self, keys: Sequence[bytes], vectors: np.ndarray) -> None:
        pairs = zip(keys, vectors.astype("<f4"), strict=True)
        rows = [(key, vector.tobytes()) for key, vector in pairs if np.isfinite(vector).all()]
        with suppress(sqlite3.Error), self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


@contextmanager
def opened_cache(network_sha256: str) -> Iterator[Cache]:
    try:
        folder = cache_root() / "embeddings"
        folder.mkdir(exist_ok=True)
        database = sqlite3.connect(folder / f"{network_sha256[:32]}-{_VERSION}.sqlite", timeout=30)
    except (OSError, RuntimeError, sqlite3.Error) as error:
        logger.warning(f"Embeddings cannot be kept for the next run ({error}).")
        database = sqlite3.connect(":memory:")
    with closing(database):
        try:
            database.execute(_TABLE)
        except sqlite3.Error as error:
            logger.warning(f"Embeddings cannot be kept ({error}). Delete the folder {folder}.")
        yield Cache(database)
