import re

import numpy as np
import pytest

from ladder import BadInput
from ladder.datasets import split_rows

LABELS = np.arange(200) % 10


def split(labels=LABELS, **changes):
    settings = {"dseed": 1, "labeled_samples": 20, "unlabeled_samples": 150, "valid_set_size": 30}
    return split_rows(labels, 10, **settings | changes)


@pytest.mark.parametrize(("count", "dseed"), [(100, 1), (1000, 2)])
@pytest.mark.parametrize("unlabeled", [None, 60_000])
def test_the_rows_are_the_originals(reference, count, dseed, unlabeled):
    recorded = reference(f"split_mnist_{count}_dseed{dseed}")
    # The labelled rows all lie among the first 2,000, whose classes are recorded.
    labels = np.zeros(60_000, int)
    labels[recorded["train_head"]] = recorded["train_head_y"]
    rows = split(
        labels,
        dseed=dseed,
        labeled_samples=count,
        unlabeled_samples=unlabeled,
        valid_set_size=10_000,
    )
    np.testing.assert_array_equal(rows.train[:2000], recorded["train_head"])
    np.testing.assert_array_equal(rows.labeled, recorded["labeled"])
    np.testing.assert_array_equal(rows.valid, [] if unlabeled else recorded["valid"])


def test_validation_rows_are_never_trained_on():
    rows = split()
    assert (len(rows.train), len(rows.labeled), len(rows.valid)) == (150, 20, 30)
    assert set(rows.labeled) <= set(rows.train)
    assert not set(rows.valid) & set(rows.train)


@pytest.mark.parametrize("count", [None, 153])
def test_all_labels_need_no_balance_and_seed_zero_keeps_the_order(count):
    assert split(dseed=0, labeled_samples=count, unlabeled_samples=153).labeled.tolist() == [
        *range(153)
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"labeled_samples": 160}, "`labeled_samples` is 160.*only 150"),
        ({"labeled_samples": 25}, "=20` for 2 of each class, or .*=30` for 3"),
        ({"labeled_samples": 140}, "needs 14 training rows of each class"),
        ({"unlabeled_samples": 201}, "`unlabeled_samples` is 201.*200"),
        ({"dseed": 2**32}, "`dseed`"),
    ],
)
def test_an_impossible_split_names_its_flag(changes, message):
    with pytest.raises(BadInput, match=message):
        split(**changes)


@pytest.mark.parametrize("count", [4, 25, 139, 140, 160])
@pytest.mark.parametrize("labels", [LABELS, np.where(np.arange(200) < 150, LABELS, -1)])
def test_every_count_of_labels_that_a_refusal_offers_works(labels, count):
    with pytest.raises(BadInput) as refusal:
        split(labels, labeled_samples=count)
    offered = [int(n) for n in re.findall(r"`labeled_samples=(\d+)`", str(refusal.value))]
    assert offered and all(len(split(labels, labeled_samples=n).labeled) == n for n in offered)
