import numpy as np
import pytest

from ladder.ensemble import describe_findings
from ladder.ensemble._estimate import judge
from ladder.ensemble._folds import assign_folds


def answers(labels, accuracy, rng):
    guesses = np.where(rng.rand(len(labels)) < accuracy, labels, 1 - labels)
    return 0.1 + 0.8 * np.eye(2)[guesses]


def verdict(ladder, supervised, rows, seed=0):
    rng, labels = np.random.RandomState(seed), np.arange(rows) % 2
    both = {"ladder": answers(labels, ladder, rng), "supervised": answers(labels, supervised, rng)}
    return judge(both, labels, assign_folds(labels, 5, 0))


@pytest.mark.parametrize("folds", [1, 2, 5, 10])
def test_every_network_keeps_every_class(folds):
    labels = np.repeat([0, 1, 2, 3], [1, 2, 7, 40])
    assigned = assign_folds(labels, folds, seed=0)
    for fold in range(folds):
        assert set(labels[assigned != fold]) == {0, 1, 2, 3}
        assert 0 < (assigned == fold).sum() <= 10


@pytest.mark.parametrize(
    ("ladder", "supervised", "rows", "helped"),
    [(0.95, 0.6, 200, "yes"), (0.6, 0.95, 200, "no"), (0.85, 0.8, 20, "cannot tell")],
)
def test_the_verdict_and_the_weights_follow_the_evidence(ladder, supervised, rows, helped):
    weights, findings = verdict(ladder, supervised, rows)
    assert findings["unlabeled_rows_helped"] == helped
    if helped != "cannot tell":
        assert (weights["ladder"] > 0.8) if helped == "yes" else (weights["ladder"] < 0.2)


def test_choosing_between_two_coin_flips_does_not_flatter_the_estimate():
    findings = [verdict(0.5, 0.5, 20, seed)[1] for seed in range(300)]
    flattered = np.mean(
        [min(f["ladder_error_percent"], f["supervised_error_percent"]) for f in findings]
    )
    assert flattered < 45
    assert np.mean([f["estimated_error_percent"] for f in findings]) == pytest.approx(50, abs=2)
    intervals = np.array([f["estimated_error_interval"] for f in findings])
    assert ((intervals[:, 0] < 50) & (intervals[:, 1] > 50)).mean() > 0.85


def test_one_label_per_class_gives_no_estimate_and_says_so():
    assert (assign_folds(np.arange(3), 5, 0) == -1).all()
    weights, findings = judge(
        dict.fromkeys(("ladder", "supervised"), np.empty((0, 3))), np.empty(0, int), np.empty(0)
    )
    assert weights == pytest.approx({"ladder": 0.5, "supervised": 0.5})
    assert "cannot be estimated" in describe_findings(findings)
