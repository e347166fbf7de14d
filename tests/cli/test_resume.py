import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from experiments.kill_and_resume import survives_kills
from ladder.extensions import load_parameters
from ladder.runs import open_model
from tests.support import ROOT, TINY, finish, logged_metrics, needs_signals, start_python, wait_for


def test_pauses_change_nothing(ladder):
    straight = ladder.json("train", *TINY, "--run-dir", "straight")
    paused = ladder.json("train", *TINY, "--run-dir", "run", "--max-iterations", 3)
    assert (paused["status"], paused["iterations"]) == ("paused", 3)
    ladder("train", *TINY, "--run-dir", "run", "--max-iterations", 8, "--checkpoint-every", 2)
    assert ladder.json("resume", "run", "--time-limit", 0, status=75)["iterations"] == 9
    assert ladder.json("resume", "run") == straight | {"run_dir": "run"}
    assert logged_metrics(Path("run")) == logged_metrics(Path("straight"))
    assert ladder.json("train", *TINY, "--run-dir", "run") == straight | {"run_dir": "run"}
    assert "already finished" in ladder.err


def test_a_change_is_refused_by_name_with_the_command_to_run(ladder):
    ladder("train", *TINY, "--run-dir", "run")
    err = ladder("train", *TINY, "--run-dir", "run", "--lr", 0.5, status=2)
    assert "--lr is 0.5 here but 0.02 there" in err
    err = ladder("train", *TINY, "--run-dir", "run", "--num-epochs", 4, status=2)
    assert "`ladder resume run --num-epochs 4`" in err
    assert "already past" in ladder("resume", "run", "--num-epochs", 2, status=2)

    assert ladder.json("resume", "run", "--num-epochs", 4)["iterations"] == 16
    assert "learning-rate schedule is redrawn" in ladder.err
    assert "schedule is redrawn" in Path("run/log.txt").read_text()
    assert [row["epoch"] for row in logged_metrics(Path("run"))] == [1, 2, 3, 4]
    assert "`ladder resume run`" in ladder("train", *TINY, "--run-dir", "run", status=2)


def test_divergence_exits_3_with_finite_weights_and_the_grid_goes_on(ladder):
    bad, good = ladder.json("train", *TINY, "--lr", 1e30, 0.02, status=3)
    assert (bad["status"], bad["test_error_percent"], good["status"]) == (
        "diverged",
        None,
        "finished",
    )
    assert f"at iteration {bad['iterations'] + 1}" in bad["stop_reason"]
    assert all(np.isfinite(x).all() for x in load_parameters(bad["run_dir"]).values())
    assert list(Path(bad["run_dir"]).rglob("batch-*.h5"))


def test_patience_keeps_the_best_weights(ladder):
    result = ladder.json("train", *TINY, "--num-epochs", 99, "--patience", 3, "--run-dir", "run")
    errors = [row["valid_error_percent"] for row in logged_metrics(Path("run"))]
    assert (result["status"], result["weights"]) == ("finished", "best")
    assert result["epochs"] == np.argmin(errors) + 1 + 3 < 99
    assert result["valid_error_percent"] == min(errors)
    weights = open_model(Path("run/model.h5")).network.params["f_1_W"]
    np.testing.assert_array_equal(weights, load_parameters("run/checkpoints/best.h5")["f_1_W"])


def test_init_from_starts_where_another_run_ended(ladder):
    ladder("train", *TINY, "--run-dir", "old")
    ladder("train", *TINY, "--run-dir", "new", "--init-from", "old")
    old, new = (logged_metrics(Path(name))[0]["train_cost"] for name in ("old", "new"))
    assert new < 0.8 * old


@needs_signals
def test_a_running_job_keeps_a_second_out_and_saves_on_sigterm(ladder):
    words = "train", *TINY, "--num-epochs", 10**6, "--run-dir", "run", "--json"
    child = start_python(ROOT / "run.py", *words)
    try:
        wait_for(Path("run/checkpoints/best.h5").exists, child)
        assert "is in use" in ladder(*words, status=2)
    finally:
        child.terminate()
    out, err = finish(child, 128 + signal.SIGTERM)
    assert '"status": "interrupted"' in out and "ladder resume run" in err


@pytest.mark.parametrize("command", ["resume", "evaluate"])
def test_a_folder_that_is_no_run_is_refused(ladder, command):
    assert "run folder" in ladder(command, "nothing", status=2)


def test_sigkill_at_random_moments(tmp_path):
    outcome = survives_kills([*TINY, "--num-epochs", "12"], tmp_path, kills=4, seed=0)
    assert outcome["same_parameters"] and outcome["same_log"] and not outcome["leftovers"]
    assert outcome["kills"] == 4


def test_without_its_checkpoints_a_run_is_reported_but_never_restarted(ladder):
    result = ladder.json("train", *TINY, "--run-dir", "run")
    shutil.rmtree("run/checkpoints")
    assert "cannot go on" in ladder("resume", "run", "--num-epochs", 4, status=2)
    assert ladder.json("resume", "run") == result


def test_a_grid_outlives_an_error_and_no_single_run_hides_it(ladder, monkeypatch):
    def run(plan, *arguments, **options):
        raise MemoryError(f"seed {plan.config.schedule.seed}")

    monkeypatch.setattr("ladder.runs._launch.run", run)
    results = ladder.json("train", *TINY, "--run-dir", "grid", "--seed", 1, 2, status=1)
    assert [r["stop_reason"] for r in results] == ["MemoryError: seed 1", "MemoryError: seed 2"]
    assert str(Path("grid/seed=1")) in ladder("train", *TINY, "--run-dir", "grid", status=2)


def test_the_versions_that_began_a_run_stay_on_record(ladder, monkeypatch):
    ladder("train", *TINY, "--run-dir", "run", "--max-iterations", 1)
    before = Path("run/config.toml").read_text()
    monkeypatch.setattr("ladder.runs._run_folder.library_versions", lambda: {"jax": "9"})
    ladder("resume", "run", "--max-iterations", 2)
    assert Path("run/config.toml").read_text() == before


def test_tensorboard_goes_on_after_a_resume(ladder):
    ladder("train", *TINY, "--tensorboard", "--run-dir", "run", "--max-iterations", 5)
    ladder("resume", "run")
    newest = max(Path("run/tensorboard").iterdir())
    assert newest.read_bytes().count(b"train_cost") == 3
