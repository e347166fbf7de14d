import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
import scipy.sparse

from ladder import BadInput, Extension, GradientDescent
from ladder.data import ArrayDataset, DataStream, ShuffledScheme
from ladder.extensions import Checkpoint, FinishAfter, NanGuard, TrainingDataMonitoring
from ladder.training import _pipeline
from ladder.training._staging import Selection
from tests.support import (
    Altered,
    At,
    assert_same_state,
    descent,
    noisy_loss,
    regression,
    run_loop,
    shuffled,
)


def test_one_step_is_the_textbook_one():
    def loss(w, state, batch, key):
        return ((batch["x"] @ w - batch["y"]) ** 2).mean(), (state, {})

    batch, algorithm = regression(), GradientDescent(loss, np.zeros(3), optax.sgd(0.1))
    metrics = algorithm.process_batch(batch)
    gradient = -2 * batch["x"].T @ batch["y"] / 40
    np.testing.assert_allclose(algorithm.params, -0.1 * gradient, rtol=1e-3)
    assert metrics["gradient_norm"] == pytest.approx(np.linalg.norm(gradient), rel=1e-3)


def test_it_converges():
    params = run_loop(FinishAfter(after_n_epochs=60)).algorithm.params
    np.testing.assert_allclose(params["w"], [1, -2, 3], atol=0.1)


def test_resident_and_prefetched_data_train_alike():
    resident = run_loop(FinishAfter(after_n_epochs=2))
    prefetched = run_loop(FinishAfter(after_n_epochs=2), stream=Altered(None))
    assert [isinstance(x._staged.inputs, Selection) for x in (resident, prefetched)] == [
        True,
        False,
    ]
    np.testing.assert_allclose(*(x.algorithm.params["w"] for x in (resident, prefetched)), 1e-6)


def test_a_stream_that_overrides_its_batches_is_not_bypassed():
    class Zeroed(DataStream):
        def get_batch(self, epoch, index):
            return {name: 0 * x for name, x in super().get_batch(epoch, index).items()}

    stream = Zeroed(ArrayDataset(regression()), ShuffledScheme(8))
    assert not run_loop(FinishAfter(after_n_epochs=1), stream=stream).algorithm.params["w"].any()


def test_parameters_that_an_extension_keeps_survive_donation():
    kept = []
    loop = run_loop(
        At(3, lambda x: kept.append(x.algorithm.params)), FinishAfter(after_n_batches=9)
    )
    expected = run_loop(FinishAfter(after_n_batches=3)).algorithm.params
    np.testing.assert_array_equal(kept[0]["w"], expected["w"])
    assert not np.array_equal(kept[0]["w"], loop.algorithm.params["w"])


def test_parameters_can_be_assigned_in_mid_run():
    def reset(loop):
        loop.algorithm.params = {"w": np.full(3, 50.0)}

    loop = run_loop(At(3, reset), FinishAfter(after_n_batches=4))
    assert loop.iterations_done == 4
    np.testing.assert_allclose(loop.algorithm.params["w"], 50, atol=0.2)


def test_steps_between_checks_copy_nothing_back(monkeypatch):
    """A CPU shares its memory with the host, where the guard sees no copy; so reads are counted."""
    reads, read = [], _pipeline._read
    monkeypatch.setattr(_pipeline, "_MAX_SECONDS", 1e9)

    class Guarded(Extension):
        def scope(self, loop):
            monkeypatch.setattr(
                _pipeline,
                "_read",
                lambda *a, **k: reads.append(loop.iterations_done) or read(*a, **k),
            )
            return jax.transfer_guard("disallow")

    extensions = Guarded(), NanGuard(), TrainingDataMonitoring(), FinishAfter(after_n_epochs=2)
    run_loop(*extensions, stream=shuffled(regression(400)))
    assert reads == [1, 50, 100]


def test_a_growing_batch_compiles_once_per_size_and_resumes(tmp_path):
    sizes = []

    def loss(params, state, batch, key):
        sizes.append(len(batch["y"]))
        return noisy_loss(params, state, batch, key)

    def train(limit, *more):
        stream = shuffled(batch_size={0: 4, 2: 10, 4: 20})
        return run_loop(*more, FinishAfter(**limit), algorithm=descent(loss), stream=stream)

    straight = train({"after_n_epochs": 6})
    assert sizes == [4, 10, 20]
    train({"after_n_batches": 22}, Checkpoint(tmp_path))
    resumed = train({"after_n_epochs": 6}, Checkpoint(tmp_path, resume=True))
    assert_same_state(resumed.algorithm, straight.algorithm)


def test_float64_float32_and_uint8_give_the_same_parameters(capsys):
    x = np.random.RandomState(0).randint(0, 4, (40, 3))
    streams = [shuffled({"x": x.astype(t), "y": x.sum(1) * 1.0}) for t in ("f8", "f4", "u1")]
    first, *others = (run_loop(FinishAfter(after_n_epochs=2), stream=s).algorithm for s in streams)
    for other in others:
        assert_same_state(first, other)
    assert capsys.readouterr().err.count("'x' is cast from float64 to float32") == 1


def test_a_float64_image_meets_a_float32_kernel():
    def loss(kernel, state, batch, key):
        return (jax.lax.conv(batch["x"], kernel, (1, 1), "VALID") ** 2).mean(), (state, {})

    algorithm = GradientDescent(loss, np.ones((1, 1, 2, 2)), optax.sgd(0.1))
    assert algorithm.process_batch({"x": np.ones((2, 1, 3, 3))})["cost"] == 16
    assert algorithm.device == ",".join(f"{d.platform}:{d.id}" for d in algorithm.params.devices())


@pytest.mark.parametrize("values", [np.array([1e300]), np.array([2**40]), np.array(["a"])])
def test_values_that_a_cast_would_spoil_are_refused(values):
    with pytest.raises(BadInput, match="'z' holds"):
        descent().process_batch(regression() | {"z": values})


def test_sparse_input_trains_with_adam_as_dense_input_does():
    dense = regression()
    sparse = dense | {"x": scipy.sparse.coo_matrix(dense["x"])}
    runs = (run_loop(FinishAfter(after_n_epochs=2), stream=shuffled(x)) for x in (dense, sparse))
    np.testing.assert_allclose(*(loop.algorithm.params["w"] for loop in runs), rtol=1e-6)


def look_up(table, state, batch, key):
    return (table[batch["tokens"]] ** 2).mean() + 0 * batch["other"].sum(), (state, {})


@pytest.mark.parametrize("bad", [5, 77, -1])
def test_an_id_out_of_range_names_the_source_and_the_value(bad):
    algorithm = GradientDescent(look_up, np.ones((5, 2)), optax.adam(0.1))
    other = np.array([-9, 900])
    algorithm.process_batch({"tokens": np.array([0, 4]), "other": other})
    before = algorithm.params
    with pytest.raises(BadInput, match=f"'tokens' leads to the id {bad},.* 0 to 4"):
        algorithm.process_batch({"tokens": np.array([1, bad]), "other": other})
    np.testing.assert_array_equal(algorithm.params, before)


def test_deliberate_indices_can_be_allowed():
    algorithm = GradientDescent(look_up, np.ones((5, 2)), optax.adam(0.1), check_indices=False)
    assert algorithm.process_batch({"tokens": np.array([-1]), "other": np.zeros(1)})["cost"] == 1


def test_an_error_from_the_step_says_when_where_and_on_what():
    stream = Altered(lambda batch: batch | {"x": batch["x"][:, :2]}, 7)
    with pytest.raises(
        TypeError, match=r"iteration 7, on \wpu:\d, with the batch x float32\(8, 2\)"
    ):
        run_loop(stream=stream)


def test_running_out_of_memory_comes_with_a_hint():
    def loss(params, state, batch, key):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 4 TB")

    with pytest.raises(jax.errors.JaxRuntimeError, match="try a smaller batch"):
        descent(loss).process_batch(regression())


@pytest.mark.parametrize(
    ("result", "message"),
    [
        (lambda cost, state: cost, "must return `cost, "),
        (lambda cost, state: (jnp.ones(3) * cost, (state, {})), "take its mean"),
        (lambda cost, state: (cost, (None, {})), "same form"),
        (lambda cost, state: (cost, ({"mean": jnp.ones(2)}, {})), "'mean' starts as"),
    ],
)
def test_a_loss_of_the_wrong_form_is_explained(result, message):
    algorithm = descent(lambda params, state, batch, key: result(params["w"].sum(), state))
    with pytest.raises(BadInput, match=message):
        algorithm.process_batch(regression())


def test_an_unpartitioned_equinox_model_is_explained():
    with pytest.raises(BadInput, match=r"eqx\.partition"):
        GradientDescent(None, eqx.nn.MLP(2, 2, 2, 1, key=jax.random.key(0)), optax.sgd(1))


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_half_precision_keeps_float32_parameters(precision):
    seen = set()

    def loss(params, state, batch, key):
        seen.update({params["w"].dtype.name, batch["x"].dtype.name})
        return noisy_loss(params, state, batch, key)

    loop = run_loop(
        NanGuard(), FinishAfter(after_n_epochs=60), algorithm=descent(loss, precision=precision)
    )
    assert (seen, loop.algorithm.params["w"].dtype) == ({precision}, np.float32)
    np.testing.assert_allclose(loop.algorithm.params["w"], [1, -2, 3], atol=0.1)
    # These gradients overflow float16 at the first scale, which must not count as divergence.
    scale = loop.algorithm.state_dict()["counters"]["loss_scale"]
    assert 1 < scale < 2**15 if precision == "float16" else scale == 1
