import numpy as np
import pytest
from scipy import sparse

from ladder import BadInput
from ladder.data import (
    ArrayDataset,
    DataStream,
    Merge,
    SemiSupervisedStream,
    SequentialScheme,
    ShuffledScheme,
)


def stream(scheme, count=10, source="x"):
    return DataStream(ArrayDataset({source: np.arange(count)}), scheme)


def epoch(batches, number=0, start=0, source="x"):
    return [batch[source].tolist() for batch in batches.get_epoch_iterator(number, start)]


def test_each_epoch_is_a_new_order_that_resumes_anywhere():
    first, second = (epoch(stream(ShuffledScheme(3, seed=1)), number) for number in (0, 1))
    assert first != second
    assert sorted(row for batch in second for row in batch) == list(range(10))
    assert epoch(stream(ShuffledScheme(3, seed=1)), 1, start=2) == second[2:]


@pytest.mark.parametrize(
    ("rule", "last"), [("keep", [8, 9]), ("drop", [4, 5, 6, 7]), ("fill", [8, 9, 0, 1])]
)
def test_the_last_batch_follows_its_rule(rule, last):
    assert epoch(stream(SequentialScheme(4, last_batch=rule)))[-1] == last


def test_batches_grow_by_their_schedule():
    growing = stream(SequentialScheme({0: 2, 2: 5}))
    assert [growing.num_batches(number) for number in range(4)] == [5, 5, 2, 2]


def test_a_shorter_merged_stream_starts_again():
    merged = Merge(stream(SequentialScheme(4)), stream(SequentialScheme(2), 4, "y"))
    assert epoch(merged, source="y") == [[0, 1], [2, 3], [0, 1]]
    with pytest.raises(BadInput, match="Rename one"):
        Merge(merged, merged).get_batch(0, 0)


def test_a_sparse_source_is_dense_a_batch_at_a_time():
    dataset = ArrayDataset({"x": sparse.eye_array(3)})
    assert dataset.get_data([2, 0])["x"].tolist() == [[0, 0, 1], [1, 0, 0]]
    assert dataset.arrays() is None


def test_a_semi_supervised_epoch_passes_over_all_rows_beside_the_labelled_ones():
    x, y = np.arange(45)[:, None], np.where(np.arange(45) % 3, np.nan, np.arange(45) % 2)
    batches = list(SemiSupervisedStream(x, y, batch_size=10).get_epoch_iterator())
    assert {int(row) for b in batches for row in b["x_unlabeled"].ravel()} == set(range(45))
    assert {int(row) for b in batches for row in b["x_labeled"].ravel()} == set(range(0, 45, 3))
    assert all((b["y"] == b["x_labeled"].ravel() % 2).all() for b in batches)
    others = SemiSupervisedStream(x, y, 10, seed=1), SemiSupervisedStream(x, y[::-1], 10)
    assert len({s.fingerprint() for s in (SemiSupervisedStream(x, y, 10), *others)}) == 3


@pytest.mark.parametrize("y", [[-1, -1], ["a", "b"], [0.5, 1], [0, -2], [0], [[0], [1]]])
def test_labels_that_are_not_class_numbers_are_refused(y):
    with pytest.raises(BadInput, match=r"class number|rows but"):
        SemiSupervisedStream(np.ones((2, 3)), y)
