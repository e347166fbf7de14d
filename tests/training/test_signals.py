"""Real signals, sent to real child processes."""

import signal
from pathlib import Path

import pytest

from ladder import BadInput
from ladder.extensions import Checkpoint, FinishAfter
from tests.support import assert_same_state, finish, run_loop, start_python, wait_for


def waiting_child(folder, *words):
    child = start_python(Path(__file__).with_name("child.py"), folder, 7, *words)
    wait_for((folder / "waiting").exists, child)
    return child


def newest(folder):
    return max(folder.glob("iteration-*.h5")).name


def assert_resumes_exactly(folder):
    resumed = run_loop(Checkpoint(folder, resume=True), FinishAfter(after_n_epochs=4))
    assert_same_state(resumed.algorithm, run_loop(FinishAfter(after_n_epochs=4)).algorithm)


@pytest.mark.parametrize(
    ("signals", "saved_at", "news"),
    [
        ([signal.SIGINT], 10, "after this epoch"),
        ([signal.SIGINT, signal.SIGINT], 7, "after this batch"),
        ([signal.SIGTERM], 7, "after this batch"),
        ([signal.SIGUSR1, signal.SIGUSR2, signal.SIGTERM], 7, "after this batch"),
    ],
)
def test_a_signal_saves_a_whole_step(tmp_path, signals, saved_at, news):
    child = waiting_child(tmp_path)
    for number in signals:
        child.send_signal(number)
        line = child.stderr.readline()
    assert news in line
    (tmp_path / "go").touch()
    _, err = finish(child, 128 + signals[-1])
    assert "To resume" in err
    assert newest(tmp_path) == f"iteration-{saved_at:09d}.h5"
    assert_resumes_exactly(tmp_path)


def test_a_third_ctrl_c_leaves_at_once(tmp_path):
    child = waiting_child(tmp_path)
    for _ in range(2):
        child.send_signal(signal.SIGINT)
        child.stderr.readline()
    child.send_signal(signal.SIGINT)
    finish(child, 130)
    assert newest(tmp_path) == "iteration-000000006.h5"


def test_a_live_holder_keeps_others_out_and_one_killed_in_a_save_does_not(tmp_path):
    child = waiting_child(tmp_path, "slow-save")
    with pytest.raises(BadInput, match=f"in use by process {child.pid}"):
        run_loop(Checkpoint(tmp_path, resume=True))
    child.kill()
    finish(child, -signal.SIGKILL)
    assert list(tmp_path.glob(".*partial"))
    assert newest(tmp_path) == "iteration-000000006.h5"
    assert_resumes_exactly(tmp_path)
    assert not list(tmp_path.glob(".*"))
