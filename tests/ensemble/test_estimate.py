import numpy as np
import pytest

from ladder import BadInput
from ladder.config import BlendSettings
from ladder.datasets import Split
from ladder.ensemble import Candidate, Folds, blend_of, describe_findings, stated_shares
from ladder.ensemble._folds import assign_folds
from ladder.ensemble._priors import likeliest_shares
from ladder.learners import TrainingData
from ladder.tasks import Classification, Regression


def guesses(labels, accuracy, rng, confidence=0.9):
    guessed = np.where(rng.rand(len(labels)) < accuracy, labels, 1 - labels)
    return 1 - confidence + (2 * confidence - 1) * np.eye(2)[guessed]


def blended(y, answers, task=None, spans=(None, None), **settings):
    rows = np.arange(len(y))
    data = TrainingData(
        None,
        y,
        Split(np.arange(len(y) + 1), rows, rows[:0]),
        task or Classification(("a", "b")),
        "",
    )
    folds = Folds(data, 5, 0)
    candidates = [
        Candidate(name, [None], own[folds.held_rows], name == "ladder", span)
        for (name, own), span in zip(answers.items(), spans, strict=False)
    ]
    return blend_of(candidates, data, folds, BlendSettings(**settings), None)


def verdict(ladder, supervised, rows, seed=0, learners=("ladder",)):
    rng, labels = np.random.RandomState(seed), np.arange(rows) % 2
    both = {"ladder": guesses(labels, ladder, rng), "supervised": guesses(labels, supervised, rng)}
    return blended(labels, both, learners=learners)[1]


@pytest.mark.parametrize("folds", [1, 2, 5, 10])
def test_every_network_keeps_every_class(folds):
    labels = np.repeat([0, 1, 2, 3], [1, 2, 7, 40])
    assigned = assign_folds(labels, folds, seed=0)
    for fold in range(folds):
        assert set(labels[assigned != fold]) == {0, 1, 2, 3}
        assert 0 < (assigned == fold).sum() <= 10


@pytest.mark.parametrize("learners", [(), ("ladder",)])
def test_the_verdict_and_the_weights_follow_the_evidence(learners):
    helped, harmed = (verdict(*pair, 200, 0, learners) for pair in ((0.95, 0.6), (0.6, 0.95)))
    assert helped["unlabeled_rows_helped"] == "yes" != harmed["unlabeled_rows_helped"]
    assert helped["ladder_weight"] > 0.8 and harmed["ladder_weight"] < 0.2
    assert verdict(0.85, 0.8, 20, 0, learners)["unlabeled_rows_helped"] == "cannot tell"


def test_choosing_between_two_coin_flips_does_not_flatter_the_estimate():
    findings = [verdict(0.5, 0.5, 20, seed) for seed in range(150)]
    flattered = [min(each["error_percent"] for each in f["learners"].values()) for f in findings]
    assert np.mean(flattered) < 45
    assert np.mean([f["estimated_error_percent"] for f in findings]) == pytest.approx(50, abs=2.5)
    intervals = np.array([f["estimated_error_interval"] for f in findings])
    assert ((intervals[:, 0] < 50) & (intervals[:, 1] > 50)).mean() > 0.85


def test_a_learner_that_is_too_sure_is_calibrated():
    labels = np.arange(600) % 2
    answers = {"ladder": guesses(labels, 0.8, np.random.RandomState(0), confidence=0.999)}
    held_out = blended(labels, answers, learners="ladder")[2]
    assert held_out.answers.max(axis=1).mean() == pytest.approx(0.8, abs=0.04)


def test_the_figures_by_class_show_a_rare_class_that_is_missed():
    labels = np.repeat([0, 1], [74, 6])
    answers = {"forest": np.array([[0.9, 0.1]] * 77 + [[0.1, 0.9]] * 3)}
    findings = blended(labels, answers, learners="forest")[1]
    assert findings["confusion"] == [[74, 0], [3, 3]]
    assert findings["estimated_error_percent"] == 3.75
    assert findings["balanced_error_percent"] == 25
    assert findings["commonest_class_error_percent"] == pytest.approx(7.5)
    assert "50%    19% to 81%" in describe_findings(findings)


def test_a_class_prior_shifts_the_answers_and_weighs_the_estimate():
    labels = np.arange(100) % 2
    answers = {"forest": guesses(labels, 0.7, np.random.RandomState(0), confidence=0.7)}
    blend, findings, held_out = blended(labels, answers, learners="forest", class_prior="b=1,a=19")
    assert blend.odds == pytest.approx([1.9, 0.1])
    assert (held_out.answers.argmax(axis=1) == 0).all()
    assert findings["estimated_error_percent"] == pytest.approx(5)


def test_the_shares_of_the_classes_are_found_among_unlabelled_rows():
    x = np.random.RandomState(0).randn(4000) + np.repeat([-1, 1], [3600, 400])
    second = 1 / (1 + np.exp(-2 * x))
    found = likeliest_shares(np.c_[1 - second, second], np.array([0.5, 0.5]))
    assert found == pytest.approx([0.9, 0.1], abs=0.02)


@pytest.mark.parametrize(
    ("prior", "message"),
    [(["a=1"], "each of the classes"), (["a=1", "c=1"], "no class 'c'"), (["1"] * 3, "each of")],
)
def test_a_faulty_class_prior_is_refused(prior, message):
    assert stated_shares(["3", "1"], ["a", "b"]).tolist() == [0.75, 0.25]
    with pytest.raises(BadInput, match=message):
        stated_shares(prior, ["a", "b"])


def test_numbers_from_different_columns_add_up():
    first, second = np.random.RandomState(0).randn(2, 300, 1)
    y, both = (first + second)[:, 0], {"kernel": first, "kernel of 'notes'": second}
    findings = blended(y, both, Regression(0, 1), [(0, 1), (1, 2)], learners="kernel")[1]
    assert findings["estimated_rmse"] < 0.05


def test_one_label_per_class_gives_no_estimate_and_says_so():
    both = dict.fromkeys(("ladder", "supervised"), np.eye(2))
    blend, findings, _ = blended(np.arange(2), both, learners="ladder")
    assert [member.weight for member in blend.members] == pytest.approx([0.5, 0.5])
    assert "cannot be estimated" in describe_findings(findings)


def test_the_interval_of_a_single_learner_does_not_hang_on_disagreement():
    y = np.random.RandomState(0).randn(500)
    blend = blended(y, {"ladder": np.zeros((500, 1))}, Regression(0, 1), learners="ladder")[0]
    assert blend.margin == (pytest.approx(1.645, abs=0.1), 0)
