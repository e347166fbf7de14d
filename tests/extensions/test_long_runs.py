"""A checkpoint holds only the log's newest rows, and yet a resumed run has them all."""

import pytest

from ladder import Extension
from ladder.extensions import Checkpoint, FinishAfter, SaveLog, SaveOnError, TrainingDataMonitoring
from tests.support import At, assert_same_state, fail, logged_metrics, run_loop


class LateRecord(Extension):
    """Adds to a row after the checkpoint of its iteration has been saved."""

    def before_batch(self, loop):
        loop.log.current_row["late"] = 0.5


def train(folder, iterations, *more):
    return run_loop(
        Checkpoint(folder, resume=True, every_n_batches=127, keep=99),
        SaveLog(folder / "log.jsonl"),
        TrainingDataMonitoring(after_batch=True),
        LateRecord(),
        FinishAfter(after_n_batches=iterations),
        *more,
    )


def test_checkpoints_do_not_grow_and_no_part_is_written_twice(tmp_path):
    train(tmp_path, 300)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("log/*")}
    train(tmp_path, 1000)
    first, *later = (path.stat().st_size for path in sorted(tmp_path.glob("iteration-*")))
    assert max(later) < 1.2 * first
    assert [path.stat().st_mtime_ns for path in written] == list(written.values())
    assert (len(written), len(list(tmp_path.glob("log/*")))) == (2, 7)


def test_stops_errors_and_lost_checkpoints_change_no_row(tmp_path):
    straight, folder = train(tmp_path / "straight", 600), tmp_path / "stopped"
    for stop in (128, 257):
        train(folder, stop)
    with pytest.raises(RuntimeError):
        train(folder, 600, At(390, fail), SaveOnError(folder))
    train(folder, 520)
    for lost in (508, 520):  # As after a kill between the writing of a part and its checkpoint.
        (folder / f"iteration-{lost:09d}.h5").unlink()
    resumed = train(folder, 600)
    assert list(resumed.log) == list(straight.log) and len(list(resumed.log)) == 601
    assert logged_metrics(folder) == logged_metrics(tmp_path / "straight")
    assert_same_state(resumed.algorithm, straight.algorithm)


def test_a_damaged_part_costs_its_rows_and_not_the_run(tmp_path, capsys):
    train(tmp_path, 300)
    min(tmp_path.glob("log/*")).write_bytes(b"junk")
    assert [row["iteration"] for row in train(tmp_path, 310).log] == list(range(128, 311))
    assert "its log lacks those 128 rows" in capsys.readouterr().err
