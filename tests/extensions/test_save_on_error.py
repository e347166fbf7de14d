import jax
import numpy as np
import pytest

from ladder import Extension
from ladder.extensions import Checkpoint, FinishAfter, SaveOnError, TrainingDataMonitoring
from tests.support import Altered, At, assert_same_state, descent, fail, noisy_loss, run_loop


def train(folder, *extensions, **options):
    options.setdefault("stream", Altered(None))
    savers = SaveOnError(folder), Checkpoint(folder, resume=True, every_n_batches=3)
    monitor, limit = TrainingDataMonitoring(every_n_batches=4), FinishAfter(after_n_batches=12)
    return run_loop(*savers, *extensions, monitor, limit, **options)


def assert_carries_on(folder, capsys, file, *extensions):
    resumed, straight = train(folder, *extensions), train(folder / "straight")
    assert f"Resuming from {folder / file}" in capsys.readouterr().err
    assert_same_state(resumed.algorithm, straight.algorithm)
    assert list(resumed.log) == list(straight.log)


@pytest.mark.parametrize("culprit", ["data", "step", "extension"])
def test_the_last_completed_step_is_saved_and_resumes_exactly(tmp_path, capsys, culprit):
    change = fail if culprit == "data" else lambda batch: {"x": batch["x"]}
    with pytest.raises(KeyError if culprit == "step" else RuntimeError) as caught:
        if culprit == "extension":
            train(tmp_path, At(8, fail))
        else:
            train(tmp_path, stream=Altered(change, 9))
    assert caught.type.__name__ in (tmp_path / "error-000000008.txt").read_text()
    assert (tmp_path / "iteration-000000006.h5").exists()
    assert_carries_on(tmp_path, capsys, "error-000000008.h5")


def test_an_error_on_the_device_loses_no_donated_state(tmp_path, capsys):
    def refuse_large(x):
        if x.max() > 99:
            raise ValueError("the device gave up")
        return x

    def loss(params, state, batch, key):
        x = jax.pure_callback(refuse_large, batch["x"], batch["x"])
        return noisy_loss(params, state, batch | {"x": x}, key)

    stream = Altered(lambda batch: batch | {"x": np.full_like(batch["x"], 100)}, 8)
    with pytest.raises(Exception, match=r"(?s)the device gave up.*At iteration 8"):
        train(tmp_path, algorithm=descent(loss), stream=stream)
    assert_carries_on(tmp_path, capsys, "error-000000007.h5")


def test_a_half_updated_extension_resumes_from_the_regular_checkpoint(tmp_path, capsys):
    class Tally(Extension):
        count = 0
        fail_at = None

        def after_batch(self, loop):
            self.count += 1
            if self.count == self.fail_at:
                fail(loop)

        def state_dict(self):
            return {"count": self.count}

        def load_state_dict(self, state):
            self.count = state["count"]

    first, second = Tally(), Tally()
    first.fail_at = 8
    with pytest.raises(RuntimeError):
        train(tmp_path, first)
    assert (tmp_path / "error-000000008.h5").exists()
    assert_carries_on(tmp_path, capsys, "iteration-000000006.h5", second)
    assert second.count == 12
