import errno
import os
from pathlib import Path

import h5py
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from ladder import BadInput, Extension, GradientDescent
from ladder.extensions import (
    Checkpoint,
    DataStreamMonitoring,
    FinishAfter,
    Load,
    SaveLog,
    TrainingDataMonitoring,
    load_parameters,
)
from tests.support import (
    At,
    Counter,
    Recorder,
    assert_same_state,
    descent,
    logged_metrics,
    noisy_loss,
    regression,
    run_loop,
    shuffled,
)


def train(folder, iterations, **options):
    """The checkpoint comes first in the list, and must still see what the others did."""
    return run_loop(
        Checkpoint(folder, resume=True, every_n_batches=2),
        SaveLog(folder / "log.jsonl"),
        Counter(),
        TrainingDataMonitoring(every_n_batches=3),
        DataStreamMonitoring(lambda params, state, batch: {"w": params["w"][0]}, [regression()]),
        FinishAfter(after_n_batches=iterations),
        **options,
    )


def names(folder):
    return sorted(path.name for path in folder.glob("*.h5"))


def test_five_stops_change_nothing(tmp_path):
    straight = train(tmp_path / "straight", 22)
    for stop in (1, 5, 6, 12, 13, 22):
        resumed = train(tmp_path / "stopped", stop)
    assert_same_state(resumed.algorithm, straight.algorithm)
    assert logged_metrics(tmp_path / "stopped") == logged_metrics(tmp_path / "straight")
    assert [row["iteration"] for row in resumed.log] == [3, 5, 6, 9, 10, 12, 15, 18, 20, 21]
    assert resumed.find_extension(Counter).batches == 22


def test_no_batch_is_replayed_or_missed(tmp_path):
    for stop in (12, 25):
        loop = run_loop(
            Checkpoint(tmp_path, resume=True),
            FinishAfter(after_n_batches=stop),
            algorithm=Recorder(),
        )
    batches = [batch for epoch in range(5) for batch in shuffled().get_epoch_iterator(epoch)]
    assert loop.algorithm.seen == [batch["y"][0] for batch in batches]


def test_only_the_last_few_are_kept_and_a_finished_run_stays_finished(tmp_path):
    train(tmp_path, 9)
    assert names(tmp_path) == [f"iteration-00000000{n}.h5" for n in (6, 8, 9)]
    assert train(tmp_path, 9).iterations_done == 9


@pytest.mark.parametrize("damage", ["truncate", "empty", "flip"])
def test_a_damaged_newest_file_falls_back(tmp_path, capsys, damage):
    expected = train(tmp_path, 8).algorithm
    newest = tmp_path / names(tmp_path)[-1]
    data, weights = newest.read_bytes(), np.asarray(expected.params["w"]).tobytes()
    flipped = data.replace(weights, bytes([weights[0] ^ 1]) + weights[1:])
    newest.write_bytes({"truncate": data[:-500], "empty": b"", "flip": flipped}[damage])
    with (tmp_path / "log.jsonl").open("a") as log:
        log.write('{"iteration": 9, "to')
    assert_same_state(train(tmp_path, 8).algorithm, expected)
    assert "is damaged" in capsys.readouterr().err
    assert [row["iteration"] for row in logged_metrics(tmp_path)] == [3, 5, 6]


def test_with_every_file_damaged_nothing_is_overwritten(tmp_path):
    train(tmp_path, 1)
    (tmp_path / names(tmp_path)[0]).write_bytes(b"junk")
    with pytest.raises(BadInput, match="Every checkpoint"):
        train(tmp_path, 2)
    assert (tmp_path / names(tmp_path)[0]).read_bytes() == b"junk"


def test_a_newer_format_is_refused_by_version(tmp_path):
    train(tmp_path, 4)
    with h5py.File(tmp_path / names(tmp_path)[-1], "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(BadInput, match="format version 99"):
        train(tmp_path, 5)


def test_another_model_seed_or_data_set_is_refused(tmp_path):
    train(tmp_path, 2)
    wider = GradientDescent(noisy_loss, {"w": jnp.zeros(4)}, optax.adam(0.1), {"mean": 0.0})
    changed = regression()
    changed["y"][-1] += 1
    for options, message in [
        ({"algorithm": wider}, r"'w' is float32\(4,\) here but was saved as float32\(3,\)"),
        ({"algorithm": descent(optimizer=optax.sgd(0.1))}, "another model or optimiser"),
        ({"algorithm": descent(seed=5)}, "has seed 0"),
        ({"stream": shuffled(changed)}, "The data"),
        ({"stream": shuffled(batch_size=4)}, "the way that they are batched"),
    ]:
        with pytest.raises(BadInput, match=message):
            train(tmp_path, 3, **options)
    with pytest.raises(BadInput, match="resume=True"):
        run_loop(Checkpoint(tmp_path))


def test_names_do_not_depend_on_how_optax_nests_its_state(tmp_path):
    train(tmp_path, 4)
    nested = optax.chain(optax.identity(), optax.chain(optax.adam(0.1)))
    resumed = train(tmp_path, 8, algorithm=descent(optimizer=nested))
    assert_same_state(resumed.algorithm, run_loop(FinishAfter(after_n_batches=8)).algorithm)


def test_a_file_is_independent_of_its_device(tmp_path):
    first = train(tmp_path, 4, algorithm=descent(device="cpu:1")).algorithm
    second = train(tmp_path, 4, algorithm=descent(device="cpu:0")).algorithm
    assert (first.device, second.device) == ("cpu:1", "cpu:0")
    assert_same_state(first, second)


def test_a_key_in_the_state_resumes(tmp_path):
    def loss(w, state, batch, _):
        state, key = jax.random.split(state)
        return ((w - jax.random.normal(key)) ** 2).sum(), (state, {})

    def until(stop, *more):
        algorithm = GradientDescent(loss, jnp.zeros(1), optax.adam(0.1), jax.random.key(3))
        return run_loop(*more, FinishAfter(after_n_batches=stop), algorithm=algorithm).algorithm

    until(2, Checkpoint(tmp_path))
    assert_same_state(until(4, Checkpoint(tmp_path, resume=True)), until(4))


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EACCES])
def test_a_failed_save_stops_the_run_and_spares_the_older_file(tmp_path, monkeypatch, code):
    def half_written(path, data):
        with path.open("wb") as file:
            file.write(data[:100])
        raise OSError(code, os.strerror(code))

    def break_the_disk(_):
        monkeypatch.setattr(Path, "write_bytes", half_written)

    with pytest.raises(OSError, match="iteration-000000010"):
        run_loop(Checkpoint(tmp_path), At(7, break_the_disk))
    assert [path.name for path in tmp_path.iterdir()] == ["iteration-000000005.h5"]
    assert load_parameters(tmp_path)["w"].any()


def test_an_unwritable_folder_or_state_is_found_before_training(tmp_path):
    (tmp_path / "file").touch()
    algorithm, odd = Recorder(), Extension()
    with pytest.raises(BadInput, match="Cannot write"):
        run_loop(Checkpoint(tmp_path / "file" / "run"), algorithm=algorithm)
    odd.state_dict, odd.load_state_dict = lambda: {"handle": object()}, print
    with pytest.raises(BadInput, match="Extension/handle"):
        run_loop(Checkpoint(tmp_path), odd, algorithm=algorithm)
    assert not algorithm.seen


def test_load_starts_a_new_run_from_old_weights(tmp_path):
    old = train(tmp_path, 20).algorithm.params["w"]
    frozen = descent(optimizer=optax.sgd(0.0))
    loop = run_loop(Load(tmp_path), FinishAfter(after_n_batches=1), algorithm=frozen)
    assert loop.iterations_done == 1
    np.testing.assert_array_equal(loop.algorithm.params["w"], old)


def test_saved_weights_load_without_a_loop(tmp_path):
    old, new = train(tmp_path, 20).algorithm, descent()
    Load(tmp_path).into(new)
    np.testing.assert_array_equal(new.params["w"], old.params["w"])
    assert new.state["mean"] == old.state["mean"] != 0
