"""Many steps in one dispatch change nothing but the number of dispatches."""

import signal

import jax
import numpy as np
import optax
import pytest

from ladder import Diverged, Extension, GradientDescent, Interrupted, MainLoop, SimpleExtension
from ladder.data import ArrayDataset, DataStream, SequentialScheme
from ladder.devices import Placement
from ladder.extensions import Checkpoint, FinishAfter, NanGuard, TrainingDataMonitoring
from ladder.training import _pipeline
from ladder.training._optimizer import Optimizer
from tests.support import Counter, assert_same_state, descent, regression, run_loop, shuffled


@pytest.fixture
def dispatched(monkeypatch):
    """The size of each block."""
    sizes, submit = [], _pipeline.Pipeline.submit
    monkeypatch.setattr(_pipeline, "_MAX_SECONDS", 1e9)
    monkeypatch.setattr(
        _pipeline.Pipeline, "submit", lambda p, s: sizes.append(s.size) or submit(p, s)
    )
    return sizes


class Watch(SimpleExtension):
    def __init__(self, action=None, **when):
        super().__init__(**when)
        self.seen, self.action = [], action

    def do(self, loop):
        self.seen.append((loop.iterations_done, loop.batch["y"].tolist()))
        if self.action:
            self.action()


def long_run(*extensions, steps=700):
    """Epochs of 300 batches and a short one."""
    watching = TrainingDataMonitoring(every_n_batches=250), FinishAfter(after_n_batches=steps)
    return run_loop(*extensions, *watching, stream=shuffled(regression(601), 2))


def test_the_block_size_changes_no_bit_and_no_record(dispatched):
    blocks = long_run()
    assert dispatched == [1, 249, 6, 44, 1, 199, 57, 44, 1, 98]
    del dispatched[:]
    singly = long_run(counter := Counter())
    assert dispatched == [1] * 700 and counter.batches == 700
    for other in (singly, long_run(Watch(every_n_batches=7))):
        assert_same_state(other.algorithm, blocks.algorithm)
        assert list(other.log) == list(blocks.log)


def test_a_trigger_meets_its_own_iteration_and_batch(dispatched):
    long_run(watch := Watch(every_n_batches=90, after_n_batches=33), steps=200)
    stream = shuffled(regression(601), 2)
    assert watch.seen == [(n, stream.get_batch(0, n - 1)["y"].tolist()) for n in (33, 90, 180)]
    assert len(dispatched) < 9


def test_a_subclass_that_adds_a_batch_callback_sees_every_batch(dispatched):
    class Curious(FinishAfter):
        calls = 0

        def before_batch(self, loop):
            self.calls += 1

    (patched := FinishAfter(after_n_epochs=9)).after_batch = lambda loop: None
    long_run(curious := Curious(after_n_batches=40))
    long_run(patched, steps=40)
    assert curious.calls == 40 and dispatched == [1] * 80


def test_an_extension_of_one_s_own_can_allow_blocks(dispatched):
    class Sparing(Extension):
        def after_batch(self, loop): ...

        def batches_until_due(self, loop):
            return 20 - loop.iterations_done % 20

    long_run(Sparing(), steps=50)
    assert dispatched == [1, 19, 20, 10]


def test_a_signal_stops_at_its_iteration_and_the_run_resumes_exactly(tmp_path):
    alarm = Watch(lambda: signal.raise_signal(signal.SIGTERM), after_n_batches=123)
    with pytest.raises(Interrupted):
        long_run(alarm, Checkpoint(tmp_path))
    assert [path.stem[-3:] for path in tmp_path.iterdir()] == ["123"]
    assert_same_state(long_run(Checkpoint(tmp_path, resume=True)).algorithm, long_run().algorithm)


@pytest.mark.parametrize("branches", [True, False], ids=["as on a CPU", "as on a GPU"])
def test_the_latch_finds_its_step_inside_a_block(monkeypatch, branches, dispatched):
    monkeypatch.setattr("ladder.devices.Placement.branches_freely", branches)
    arrays = regression(200)
    arrays["x"][[60, 140]] = np.nan

    def loop_until(steps):
        stream = DataStream(ArrayDataset(arrays), SequentialScheme(2))
        return MainLoop(
            descent(), stream, [NanGuard(max_skipped=1), FinishAfter(after_n_batches=steps)]
        )

    with pytest.raises(Diverged, match="iteration 71: the source 'x'") as caught:
        (diverging := loop_until(100)).run()
    assert dispatched == [1, 99] and diverging.log.status["skipped_iterations"] == [31]
    assert np.isnan(caught.value.batch["x"][0]).all() and diverging.iterations_done == 70
    (sound := loop_until(70)).run()
    assert_same_state(diverging.algorithm, sound.algorithm)


def test_later_steps_compile_nothing_and_all_state_is_on_the_chosen_device():
    algorithm = descent(device=(device := jax.devices("cpu")[1]))
    start = Optimizer(optax.adam(1), algorithm.params, Placement(device)).init(algorithm.params)
    assert {d for leaf in jax.tree.leaves(start) for d in leaf.devices()} == {device}
    run_loop(Watch(every_n_batches=3), FinishAfter(after_n_epochs=3), algorithm=algorithm)
    assert algorithm._pipeline.step._cache_size() == 1


def test_a_cpu_keeps_convolutions_out_of_loops(dispatched):
    def loss(params, state, batch, key):
        smoothed = jax.jit(jax.numpy.convolve)(batch["y"].reshape(-1), params)
        return (smoothed**2).mean(), (state, {})

    algorithm = GradientDescent(loss, np.ones(2, "f4"), optax.sgd(0.01), device="cpu")
    run_loop(FinishAfter(after_n_batches=9), algorithm=algorithm)
    assert dispatched == [1] * 9
