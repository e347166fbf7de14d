"""Real signals, sent to real child processes."""

import signal
from pathlib import Path

import pytest

from ladder import BadInput, Interrupted
from ladder.extensions import Checkpoint, FinishAfter
from tests.support import (
    KILLED,
    At,
    assert_same_state,
    finish,
    needs_signals,
    run_loop,
    start_python,
    wait_for,
)


def waiting_child(folder, *words):
    child = start_python(Path(__file__).with_name("child.py"), folder, 7, *words)
    wait_for((folder / "waiting").exists, child)
    return child


def newest(folder):
    return max(folder.glob("iteration-*.h5")).name


def assert_resumes_exactly(folder):
    resumed = run_loop(Checkpoint(folder, resume=True), FinishAfter(after_n_epochs=4))
    assert_same_state(resumed.algorithm, run_loop(FinishAfter(after_n_epochs=4)).algorithm)


@needs_signals
@pytest.mark.parametrize(
    ("names", "saved_at", "news"),
    [
        ("SIGINT", 10, "after this epoch"),
        ("SIGINT SIGINT", 7, "after this batch"),
        ("SIGTERM", 7, "after this batch"),
        ("SIGUSR1 SIGUSR2 SIGTERM", 7, "after this batch"),
    ],
)
def test_a_signal_saves_a_whole_step(tmp_path, names, saved_at, news):
    signals = [signal.Signals[name] for name in names.split()]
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


@pytest.mark.parametrize(("name", "saved_at"), [("SIGINT", 10), ("SIGBREAK", 7)])
def test_a_key_of_the_console_saves_a_whole_step(tmp_path, name, saved_at):
    if not (number := getattr(signal, name, None)):
        pytest.skip("only Windows has Ctrl-Break")
    with pytest.raises(Interrupted, match=name):
        key = At(7, lambda _: signal.raise_signal(number))
        run_loop(key, Checkpoint(tmp_path), FinishAfter(after_n_epochs=4))
    assert newest(tmp_path) == f"iteration-{saved_at:09d}.h5"


@needs_signals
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
    # On Windows, a virtual environment's python.exe starts the real one as its child.
    with pytest.raises(BadInput, match=f"in use by process {(tmp_path / 'waiting').read_text()} "):
        run_loop(Checkpoint(tmp_path, resume=True))
    child.kill()
    finish(child, KILLED)
    assert list(tmp_path.glob(".*partial"))
    assert newest(tmp_path) == "iteration-000000006.h5"
    assert_resumes_exactly(tmp_path)
    assert not list(tmp_path.glob(".*"))
