import h5py
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from ladder import Diverged, Extension, MainLoop
from ladder.extensions import Checkpoint, FinishAfter, NanGuard, SaveLog, TrainingDataMonitoring
from ladder.training import SimpleExtension
from tests.support import (
    Altered,
    Counter,
    assert_same_state,
    descent,
    logged_metrics,
    noisy_loss,
    run_loop,
    shuffled,
)


def filled(value, *iterations):
    return Altered(lambda batch: batch | {"x": np.full_like(batch["x"], value)}, *iterations)


def fragile_loss(params, state, batch, key):
    """A batch of zeros spoils only the gradient, of sevens the cost, and of nines the state."""
    cost, (state, metrics) = noisy_loss(params, state, batch, key)
    with jax.named_scope("ratio_layer"):
        ratio = 1 / (batch["x"] - 7)
    cost += 0 * ratio.mean() + 0 * jnp.sqrt(abs(batch["x"] * (params["w"] + 9))).mean()
    return cost, ({"mean": state["mean"] + 0 / (batch["x"][0, 0] - 9)}, metrics)


def until(iterations, **options):
    return run_loop(FinishAfter(after_n_batches=iterations), **options).algorithm


class EveryRow(Extension):
    def after_batch(self, loop):
        loop.log.current_row["seen"] = 1


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.nan, "the source 'x' is not finite"),
        (np.inf, "the source 'x' is not finite"),
        (0, "the gradient of the parameter 'w' is NaN"),
        (7, "div gives a non-finite value in ratio_layer"),
        (9, "the state 'mean'"),
    ],
)
def test_the_report_names_the_step_and_the_cause(tmp_path, value, cause):
    extensions = [NanGuard(folder=tmp_path), EveryRow(), SaveLog(tmp_path / "log.jsonl")]
    loop = MainLoop(descent(fragile_loss), filled(value, 8), extensions)
    with pytest.raises(Diverged, match=f"iteration 8: {cause}"):
        loop.run()
    assert loop.iterations_done == 7
    assert [row["iteration"] for row in logged_metrics(tmp_path)] == list(range(1, 8))
    assert_same_state(loop.algorithm, until(7, algorithm=descent(fragile_loss), stream=filled(0)))
    with h5py.File(tmp_path / "diverged" / "batch-000000008.h5") as file:
        np.testing.assert_array_equal(file["batch/x"], np.full((8, 3), value))


@pytest.mark.parametrize("order", [1, -1])
def test_diverging_on_a_checkpoint_step_keeps_good_files(tmp_path, order):
    extensions = [NanGuard(), Checkpoint(tmp_path, every_n_batches=4)][::order]
    with pytest.raises(Diverged):
        run_loop(*extensions, stream=filled(np.nan, 8))
    assert sorted(p.stem[-1] for p in tmp_path.glob("*.h5")) == ["4", "7"]
    mended = run_loop(
        Checkpoint(tmp_path, resume=True), FinishAfter(after_n_batches=12), stream=filled(0)
    )
    assert_same_state(mended.algorithm, until(12, stream=filled(0)))


def test_skipping_leaves_the_state_alone_and_never_surrenders(tmp_path, capsys):
    stream = filled(np.nan, 3, 4, 9)

    def guarded(stop):
        saver = Checkpoint(tmp_path, resume=True)
        monitor, limit = TrainingDataMonitoring(), FinishAfter(after_n_batches=stop)
        return run_loop(NanGuard(max_skipped=2), monitor, saver, limit, stream=stream)

    skipped, before = guarded(4).algorithm.state_dict(), until(2, stream=stream).state_dict()
    for part in ("params", "state", "optimizer"):
        jax.tree.map(np.testing.assert_array_equal, skipped[part], before[part])
    assert "Skipped iteration 4 (2 of at most 2)" in capsys.readouterr().err
    assert np.isfinite(guarded(5).log[5]["train_cost"])
    with pytest.raises(Diverged, match="iteration 9"):
        guarded(20)


def test_an_update_that_the_optimiser_spoils_is_undone():
    optimizer = optax.sgd(lambda count: jnp.where(count == 4, jnp.nan, 0.1))
    loop = MainLoop(descent(optimizer=optimizer), shuffled(), [FinishAfter(after_n_batches=5)])
    with pytest.raises(Diverged, match="iteration 5: the optimiser made 'params/w'"):
        loop.run()
    assert np.isfinite(loop.algorithm.params["w"]).all()


def test_an_extension_that_counted_undone_steps_does_not_spoil_the_resume(tmp_path):
    def train(**policy):
        saver = Checkpoint(tmp_path, resume=True, every_n_batches=3)
        extensions = Counter(), NanGuard(**policy), saver, FinishAfter(after_n_batches=15)
        return run_loop(*extensions, stream=filled(np.nan, 8))

    with pytest.raises(Diverged):
        train()
    assert (tmp_path / "error-000000007.h5").exists()
    assert train(max_skipped=1).find_extension(Counter).batches == 15


@pytest.mark.parametrize(("every", "saved"), [(7, "iteration"), (8, "error")])
def test_a_triggered_extension_spoils_it_only_by_acting_on_an_undone_step(tmp_path, every, saved):
    class Tally(SimpleExtension):
        calls = 0

        def do(self, loop):
            self.calls += 1

        def state_dict(self):
            return {"calls": self.calls}

        def load_state_dict(self, state):
            raise AssertionError("Nothing resumes here.")

    with pytest.raises(Diverged):
        run_loop(Tally(every_n_batches=every), Checkpoint(tmp_path), stream=filled(np.nan, 8))
    assert [path.name for path in tmp_path.glob("*7.h5")] == [f"{saved}-000000007.h5"]


def bad_gradient(params, state, batch, key):
    """The cost stays finite where a batch of zeros makes its gradient NaN."""
    return jnp.sqrt(jnp.square(batch["x"] @ (params["w"] + 1)).mean()), (state, {})


@pytest.mark.parametrize("limit", [0, 1])
@pytest.mark.parametrize("second", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("first", ["float32", "float16"])
def test_the_guard_holds_whatever_changes_on_resuming(tmp_path, first, second, limit):
    def train(precision, steps, *guard, **options):
        stream = Altered(lambda batch: batch | {"x": 0 * batch["x"]}, *range(6, 99))
        algorithm = descent(bad_gradient, precision=precision, **options)
        saving = Checkpoint(tmp_path, resume=True, after_training=True)
        run_loop(
            *guard, saving, FinishAfter(after_n_batches=steps), algorithm=algorithm, stream=stream
        )
        return algorithm.state_dict()["counters"]["loss_scale"]

    train(first, 4, NanGuard(max_skipped=50))
    guard = [NanGuard(max_skipped=limit)] if limit else []
    assert (train(second, 5, *guard) > 1) == (second == "float16")
    with pytest.raises(Diverged, match="gradient") as caught:
        train(second, 90, *guard, device=jax.devices("cpu")[1])
    # float16 first tries each smaller scale.
    assert 6 + limit <= caught.value.iteration <= 6 + limit + 15 * (second == "float16")
