import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest

from ladder import BadInput
from ladder.data import DataStream, H5PYDataset, ShuffledScheme, write_hdf5

SPLITS = {
    "train": slice(50),
    "valid": [58, 51, 55],
    "test": slice(60, 70),
    "unlabeled": {"features": slice(70, 100)},
}


@pytest.fixture
def path(tmp_path):
    """A file in which each value is the number of its row."""
    sources = {"features": np.arange(100)[:, None], "targets": np.arange(70)}
    write_hdf5(tmp_path / "ids.hdf5", sources, SPLITS, axis_labels={"features": ("batch", "id")})
    return tmp_path / "ids.hdf5"


def ids(dataset, request=slice(None)):
    return dataset.get_data(request)["features"][:, 0].tolist()


@pytest.mark.parametrize("in_memory", [False, True])
@pytest.mark.parametrize("split", ["train", "test"])
def test_reads_what_fuel_reads(shared, split, in_memory):
    expected = json.loads(shared("reference/fuel_mnist_small.expected.json").read_text())[split]
    data = H5PYDataset(shared("reference/fuel_mnist_small.hdf5"), [split], load_in_memory=in_memory)
    assert {
        source: {
            "shape": list(rows.shape),
            "dtype": str(rows.dtype),
            "axis_labels": list(data.axis_labels[source]),
            "sum": rows.sum(),
            "first_row_sums": [row.sum() for row in rows[:5]],
        }
        for source, rows in data.get_data(slice(None)).items()
    } == expected


def test_a_list_of_rows_is_sorted_as_in_fuel_unless_format_1_wrote_it(path):
    with h5py.File(path, "r+") as file:
        entry = next(entry for entry in file.attrs["split"] if entry["split"] == b"valid")
        file[entry["indices"]][...] = [8, 1, 8]
        file.attrs["ladder_data_format"] = 1
    assert ids(H5PYDataset(path, "valid", sources=["features"], load_in_memory=True)) == [8, 1, 8]
    with h5py.File(path, "r+") as file:
        del file.attrs["ladder_data_format"]
    assert ids(H5PYDataset(path, "valid", sources=["features"])) == [1, 8]


def test_a_file_that_another_program_writes_is_called_locked(path):
    hold = f"import h5py; file = h5py.File({str(path)!r}, 'r+'); print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", hold], stdin=-1, stdout=-1) as writer:
        writer.stdout.readline()
        with pytest.raises(BadInput, match="is locked by"):
            H5PYDataset(path, "train")
        writer.communicate(b"\n")


def test_splits_by_range_and_by_index(path):
    assert ids(H5PYDataset(path, "valid")) == [51, 55, 58]
    assert ids(H5PYDataset(path, ("test", "valid"), subset=slice(2, 5))) == [58, 60, 61]
    assert ids(H5PYDataset(path, "test", subset=[9, 0, 9])) == [60, 69]
    assert H5PYDataset(path, ("test", "test")).num_examples == 10
    assert H5PYDataset(path, "test").axis_labels == {"features": ("batch", "id"), "targets": ("",)}


def test_an_unavailable_source_is_left_out_or_refused(path):
    assert H5PYDataset(path, ("train", "unlabeled")).sources == ("features",)
    with pytest.raises(BadInput, match="'targets' is not available in unlabeled"):
        H5PYDataset(path, "unlabeled", sources=["targets"])
    with pytest.raises(BadInput, match="Did you mean train"):
        H5PYDataset(path, "trian")


@pytest.mark.parametrize("rows", [[7, 2, 7, 3], np.array([9, 0]), slice(2, 9, 3), []])
def test_rows_come_in_any_order(path, rows):
    assert ids(H5PYDataset(path, "test"), rows) == np.arange(60, 70)[rows].tolist()


@pytest.mark.parametrize("rows", [slice(40, 65), [50], [-1]])
def test_rows_beyond_a_split_are_never_taken_from_the_next(path, rows):
    with pytest.raises(BadInput, match="rows are 0 to 49"):
        H5PYDataset(path, "train", subset=rows)
    with pytest.raises(BadInput, match="rows are 0 to 49"):
        H5PYDataset(path, "train").get_data(rows)


def test_disk_and_memory_give_the_same_shuffled_batches_from_any_thread(path):
    disk, memory = (
        DataStream(H5PYDataset(path, "train", load_in_memory=flag), ShuffledScheme(7, seed=3))
        for flag in (False, True)
    )
    with ThreadPoolExecutor(4) as pool:
        batches = list(pool.map(lambda index: disk.get_batch(1, index), range(8)))
    np.testing.assert_equal(batches, list(memory.get_epoch_iterator(1)))
    assert sorted(np.concatenate([batch["targets"] for batch in batches])) == list(range(50))
    assert disk.fingerprint() == memory.fingerprint()
    assert disk.arrays() is None
    assert memory.arrays()["targets"].shape == (50,)


def test_examples_of_different_sizes_get_their_shapes(tmp_path):
    write_hdf5(path := tmp_path / "ragged.hdf5", {"images": np.zeros(2)}, {"train": slice(2)})
    with h5py.File(path, "r+") as file:
        del file["images"]
        images = file.create_dataset("images", (2,), h5py.vlen_dtype("u1"))
        images[0], images[1] = np.arange(6), np.arange(2)
        file["shapes"] = [[2, 3], [1, 2]]
        file["shapes"].make_scale("shapes")
        images.dims[0].attach_scale(file["shapes"])
    batch = H5PYDataset(path, "train").get_data([1, 0])["images"]
    assert [image.tolist() for image in batch] == [[[0, 1]], [[0, 1, 2], [3, 4, 5]]]


def test_a_newer_format_and_a_split_beyond_the_data_are_refused(path):
    with h5py.File(path, "r+") as file:
        del file["targets"]
        file["targets"] = np.arange(65)
    with pytest.raises(BadInput, match=r"'test'.*outside the 65"):
        H5PYDataset(path, "train")
    with h5py.File(path, "r+") as file:
        file.attrs["ladder_data_format"] = 3
    with pytest.raises(BadInput, match="Upgrade"):
        H5PYDataset(path, "train")


def test_a_failed_write_keeps_the_old_file(path):
    with pytest.raises(BadInput, match="rows of one shape"):
        write_hdf5(path, {"features": [[1], [2, 3]]}, {"train": slice(None)})
    assert list(path.parent.iterdir()) == [path]
    assert H5PYDataset(path, "train").num_examples == 50


def test_a_subclass_s_own_reading_is_not_bypassed(path):
    class Halved(H5PYDataset):
        def read(self, rows):
            return {name: value / 2 for name, value in super().read(rows).items()}

    assert H5PYDataset(path, "train", load_in_memory=True).arrays() is not None
    assert Halved(path, "train", load_in_memory=True).arrays() is None
