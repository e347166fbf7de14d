import io

import h5py
import jax.numpy as jnp
import numpy as np
import pytest

from ladder import BadInput, storage

KIND = storage.Format("test", 1)


def test_values_come_back_with_their_types(tmp_path):
    plain = {"a/b": [1, 2.5, None, "é", True], "": (1, (2,)), "keys": {3: "x", "$": float("inf")}}
    arrays = {".": np.float32(2), "half": jnp.ones(2, jnp.bfloat16), "empty": np.zeros((0, 3))}
    storage.save(tmp_path / "f.h5", KIND, {"plain": plain, "arrays": arrays})
    loaded = storage.load(tmp_path / "f.h5", KIND)
    assert loaded["plain"] == plain
    for name, array in arrays.items():
        assert loaded["arrays"][name].dtype == array.dtype
        np.testing.assert_array_equal(loaded["arrays"][name], array)


def test_a_file_holds_no_time_so_the_same_contents_give_the_same_bytes():
    with h5py.File(io.BytesIO(storage.encode(KIND, {"a": {"b": np.ones(2)}}))) as file:
        assert not any(h5py.h5g.get_objinfo(file[name].id).mtime for name in ("/", "a", "a/b"))


def test_no_flipped_byte_changes_a_value_unnoticed(tmp_path):
    path, contents = tmp_path / "f.h5", {"w": np.arange(5.0), "n": 12345}
    data = bytes(storage.encode(KIND, contents))
    refused = 0
    for position in range(0, len(data), 3):
        path.write_bytes(data[:position] + bytes([data[position] ^ 0x10]) + data[position + 1 :])
        try:
            np.testing.assert_equal(storage.load(path, KIND), contents)
        except storage.Damaged:
            refused += 1
    assert refused > 100


def test_another_kind_of_file_is_named(tmp_path):
    storage.save(tmp_path / "f.h5", storage.Format("other", 1), {})
    with pytest.raises(BadInput, match="other file where a test file is needed"):
        storage.load(tmp_path / "f.h5", KIND)
