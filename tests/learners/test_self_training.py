import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from ladder.config import ScheduleSettings
from ladder.extensions import load_parameters
from ladder.learners import learning_rate
from tests.support import ROOT, TINY, trainer_of

STAGED = "train", *TINY, "--num-epochs", 5, "--self-training", 0.6, "--weights", "average"


@pytest.mark.parametrize(
    ("epochs", "fraction", "first"),
    [(100, 0.4, 60), (10, 0.9, 1), (10, 0.01, 9), (2, 0.9, 1), (1, 0.4, 1), (7, 1, 0), (7, 0, 7)],
)
def test_each_stage_gets_an_epoch_if_it_can(epochs, fraction, first):
    assert ScheduleSettings(epochs, self_training=fraction).first_stage_epochs == first


def test_each_stage_has_its_own_fall_of_the_rate():
    schedule = ScheduleSettings(num_epochs=8, lr=2, lrate_decay=0.5, self_training=0.5)
    np.testing.assert_allclose(
        learning_rate(schedule, np.arange(8)), [2, 2, 2, 1, 0.3, 0.3, 0.3, 0.15]
    )


def test_the_first_stage_is_the_run_without_it_and_the_second_has_no_decoder(ladder):
    ladder(*STAGED, "--run-dir", "staged", "--max-iterations", 8)
    ladder("train", *TINY, "--num-epochs", 2, "--run-dir", "plain")
    staged, plain = load_parameters(Path("staged")), load_parameters(Path("plain"))
    for name in plain:
        np.testing.assert_allclose(staged[name], plain[name], atol=1e-5)
    ladder("resume", "staged")
    rows = [json.loads(line) for line in Path("staged/log.jsonl").read_text().splitlines()]
    costs = [[name for name in row if name.endswith(("_1", "training_cost"))] for row in rows]
    assert costs == [["train_denoising_cost_1"]] * 2 + [["train_self_training_cost"]] * 3


def test_it_resumes_exactly_before_at_and_after_the_switch(ladder):
    words = *STAGED, "--num-epochs", 20, "--lr", 0.2, "--propagation-rounds", 1, "--warp", 0.2
    straight = ladder.json(*words, "--run-dir", "straight")
    ladder(*words, "--run-dir", "paused", "--max-iterations", 32)
    for iteration in (34, 44):
        ladder("resume", "paused", "--max-iterations", iteration)
    assert ladder.json("resume", "paused") == straight | {"run_dir": "paused"}
    last = json.loads(Path("paused/log.jsonl").read_text().splitlines()[-1])
    assert last["train_self_labeled_share"] > 0.3


def test_seeds_that_share_a_step_each_drift_by_their_own_rows(ladder):
    ladder(*STAGED, "--seed", 1, 2, "--run-dir", "grid")
    alone = ladder.json(*STAGED, "--seed", 2)
    assert ladder.json("resume", "grid/seed=2")["parameters_sha256"] == alone["parameters_sha256"]


def test_labels_follow_the_answers_slowly_and_never_replace_a_given_one():
    settings = {"dataset": "digits", "encoder_layers": ("10",), "labeled_samples": 20}
    rows = {"unlabeled_samples": 100, "num_epochs": 20, "self_training": 0.95}
    learner = trainer_of(settings | rows)
    stage, split, algorithm = learner._self_training, learner.data.split, learner.loop.algorithm
    unlabeled = np.setdiff1d(split.train, split.labeled)

    def labels_at(epoch, answer):
        stage._answers = lambda: np.eye(10, dtype=np.float32)[[answer] * 100]
        for _ in range(2):  # As when a run is stopped between the callback and the first step.
            stage.before_epoch(SimpleNamespace(epochs_done=epoch, algorithm=algorithm))
        labels = np.asarray(algorithm.state["own_labels"])
        np.testing.assert_array_equal(labels[split.labeled], learner.data.y[split.labeled])
        assert (np.delete(labels, split.train) == -1).all()
        return set(labels[unlabeled].tolist())

    assert labels_at(1, 3) == {3}
    assert [labels_at(epoch, 7) for epoch in range(2, 9)] == [{-1}] * 6 + [{7}]


def test_the_drift_is_learnt_when_the_stage_begins():
    words = {"dataset": "digits", "encoder_layers": ("10",), "num_epochs": 2, "self_training": 0.5}
    learner = trainer_of(words)
    algorithm, learnt = learner.loop.algorithm, []
    for epoch in (0, 1):
        learner._self_training.before_epoch(SimpleNamespace(epochs_done=epoch, algorithm=algorithm))
        learnt.append(bool(algorithm.state["drift"]["rises"].any()))
    assert learnt == [False, True]


def test_a_trained_network_can_go_straight_to_it(ladder):
    before = ladder.json("train", *TINY, "--num-epochs", 30, "--run-dir", "first")
    words = "--self-training", 1, "--init-from", "first", "--weights", "average"
    after = ladder.json("train", *TINY, *words, "--pseudo-labels", 1, "--run-dir", "second")
    first_epoch = json.loads(Path("second/log.jsonl").read_text().splitlines()[0])
    assert first_epoch["train_self_labeled_share"] > 0.25  # The given labels are 0.125.
    assert after["parameters_sha256"] != before["parameters_sha256"]
    assert after["valid_error_percent"] < before["valid_error_percent"] + 10


def test_steps_that_were_skipped_in_the_first_stage_do_not_upset_the_average():
    words = {"dataset": "digits", "encoder_layers": ("10",), "weights": "average"}
    learner = trainer_of(words | {"num_epochs": 4, "self_training": 0.5})
    algorithm, batch = learner.loop.algorithm, learner.loop.data_stream.get_batch(2, 0)
    algorithm.state = algorithm.state | {"step": np.int32(2 * learner.steps_per_epoch - 20)}
    before = algorithm.params["f_1_W"]
    algorithm.process_batch(batch)
    np.testing.assert_allclose(algorithm.state["average"]["f_1_W"], before, atol=1e-6)


def test_a_new_length_may_not_move_a_switch_that_has_been_reached(ladder):
    ladder(*STAGED, "--run-dir", "run", "--max-iterations", 4)
    ladder("resume", "run", "--num-epochs", 10, "--max-iterations", 17)
    assert "decays after epoch 2.68" in ladder.err
    assert "--self-training 1" in ladder("resume", "run", "--num-epochs", 20, status=2)
    assert ladder.json("resume", "run", "--num-epochs", 11)["epochs"] == 11  # It stays at 4.
    assert "decays after epoch 8.69" in ladder.err


@pytest.mark.parametrize(("flag", "message"), [("--num-epochs", "none"), ("--patience", "before")])
def test_a_stage_that_may_never_come_is_warned_of(ladder, flag, message):
    ladder(*STAGED, flag, 1, "--max-iterations", 1)
    assert re.search(f"warning: .*{message}.* --self-training", ladder.err)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((*TINY, "--self-training", 1), "--init-from"),
        ((*TINY, "--self-training", 0.5, "--folds", 2), "--folds 0"),
        (("--data", "numbers.csv", "--self-training", 0.5), "needs classes"),
        (("--data", "wide.npz", "--self-training", 0.5), "at most 4,096 inputs"),
    ],
)
def test_what_it_cannot_do_is_refused(ladder, words, message):
    x = np.random.RandomState(0).rand(30, 4100)
    np.savez("wide.npz", X=x, y=np.arange(30) % 2)
    np.savetxt("numbers.csv", x[:, :3], delimiter=",", header="a,b,label", comments="")
    assert message in ladder("train", *words, status=2)


def test_a_table_of_ones_own_can_use_it(ladder):
    table = ROOT / "data" / "sample_train.csv"
    words = "--id-column", "id", "--self-training", 0.3, "--effort", "quick", "--run-dir", "run"
    ladder("train", "--data", table, *words)
    assert "learns its own answers" in ladder.err
    assert ladder.json("evaluate", "run", "--data", table)["error_percent"] < 20
