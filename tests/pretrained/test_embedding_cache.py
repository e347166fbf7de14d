from contextlib import closing

import numpy as np
import pytest

from ladder.pretrained import _cache

VECTOR = np.linspace(1, 2, 384, dtype="f4")


def opened():
    return closing(_cache.Cache("0" * 64))


@pytest.fixture
def database(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with opened() as cache:
        cache.put(b"key", VECTOR)
    return next(tmp_path.rglob("*.db"))


@pytest.mark.parametrize("damaged", [VECTOR[7:9].tobytes(), b"SQLite format"])
def test_damage_is_noticed_and_mended(database, damaged):
    content = database.read_bytes()
    assert damaged in content
    database.write_bytes(content.replace(damaged, bytes(len(damaged))))
    with opened() as cache:
        assert cache.get(b"key") is None
    with opened() as cache:
        cache.put(b"key", VECTOR)
    with opened() as cache:
        np.testing.assert_array_equal(cache.get(b"key"), VECTOR)


def test_the_oldest_entries_make_room(database, monkeypatch):
    monkeypatch.setattr(_cache, "_MAX_BYTES", 100_000)
    with opened() as cache:
        for number in range(200):
            cache.put(bytes([number]), VECTOR)
        assert cache.get(b"key") is None and cache.get(bytes([199])) is not None
