import math
import pickle
import sys
import tomllib
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from ladder import BadInput, LadderClassifier
from ladder.config import Config, expand, presets, read_preset
from ladder.datasets import named_shape
from ladder.extensions import Printing
from tests.support import ROOT, At, Counter, fail

#: The cheapest settings that still learn. Every check compiles its own steps.
QUICK = {"folds": 0, "lr": 0.1, "decoder_spec": "0", "denoising_cost_x": 0, "batch_size": 500}
USE_MINUS_ONE_AS_A_CLASS = {"check_classifiers_classes"}
#: Batches are drawn at random, so a weight of 2 is a copied row only on average.
NEED_THE_SAME_BITS = "check_sample_weight_equivalence"


def quick(**arguments):
    return LadderClassifier((), max_epochs=25, config=QUICK, random_state=0, **arguments)


def blobs(labeled=12):
    X, y = make_blobs(120, 3, centers=3, random_state=2)
    return X, np.where(np.arange(120) < labeled, y, -1), y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        e
        for e in estimator_checks_generator(quick())
        if NEED_THE_SAME_BITS not in e[1].func.__name__
    ],
    ids=lambda value: getattr(value, "func", type(value)).__name__,
)
def test_scikit_learn_s_checks(estimator, check):
    if check.func.__name__ in USE_MINUS_ONE_AS_A_CLASS:
        with pytest.raises(BadInput, match="-1 marks a row without a label"):
            check(estimator)
    else:
        check(estimator)


def test_it_learns_estimates_its_error_and_survives_saving(tmp_path):
    X, few, y = blobs()
    model = LadderClassifier((8,), max_epochs=6, config={"folds": 2}, random_state=0).fit(X, few)
    assert model.score(X, y) > 0.9
    low, high = model.estimate_["estimated_error_interval"]
    assert low <= model.estimate_["estimated_error_percent"] <= high
    assert model.transform(X).shape == (120, len(model.get_feature_names_out())) == (120, 8)
    model.save(tmp_path / "model.h5")
    for copy in (LadderClassifier.load(tmp_path / "model.h5"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_frames_text_labels_and_a_score_that_skips_unlabelled_rows():
    X, few, y = blobs()
    frame = pd.DataFrame(X, columns=list("abc"))
    names = np.array(["ant ", "bee", "cat", -1], object)
    model = quick().fit(frame, names[few])
    assert model.classes_.tolist() == ["ant ", "bee", "cat"]
    assert (model.predict(frame[["c", "a", "b"]]) == names[y]).mean() > 0.9
    assert model.score(frame, names[few]) == model.score(frame[:12], names[y[:12]])


def test_in_a_pipeline_and_a_grid_search():
    X, _, y = blobs()
    few = np.where(np.arange(120) % 60 < 12, y, -1)
    grid = {"ladderclassifier__noise": [0.2, 0.4]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), quick()), grid, cv=KFold(2), error_score="raise"
    )
    assert search.fit(X, few).best_score_ > 0.8


def test_a_misspelt_setting_is_refused():
    with pytest.raises(BadInput, match="Did you mean folds"):
        LadderClassifier(config={"fold": 2}).fit(*blobs()[:2])


def test_labels_mean_the_same_to_fit_and_score():
    X, few, y = blobs()
    names = np.array(["cafe\u0301", "b", "c", "nan"])
    model = quick().fit(X, names[few])
    assert set(model.classes_) == set(names[:3])
    assert model.score(X, names[few]) == model.score(X[:12], names[y[:12]])


def test_a_frame_that_is_not_matched_by_name_is_checked_by_name():
    X, few, _ = blobs()
    model = quick().fit(pd.DataFrame(X, columns=["a", "b", "c"]), few)

    class Frame:
        columns = ("c", "b", "a")

        def __array__(self, dtype=None, copy=None):
            return X[:, ::-1]

    with pytest.raises(UserWarning, match="feature names"):
        model.predict(Frame())


@pytest.mark.parametrize(
    ("line", "message"), [("lr = [0.1, 0.2]", "grid"), ("tensorboard = true", "not in config")]
)
def test_a_setting_that_would_do_nothing_is_refused(tmp_path, line, message):
    (tmp_path / "settings.toml").write_text(line)
    with pytest.raises(BadInput, match=message):
        LadderClassifier(config=tmp_path / "settings.toml").fit(*blobs()[:2])


def test_a_fit_in_a_folder_resumes_with_the_seed_that_it_drew(ladder):
    X, few, _ = blobs()

    def fit(X, *extensions, **arguments):
        model = quick(run_dir="run", extensions=extensions).set_params(
            random_state=None, **arguments
        )
        return model.fit(X, few)

    with pytest.raises(RuntimeError, match="planned"):
        fit(X, At(9, fail))
    assert "fitted on a program's data" in ladder("resume", "run", status=2)
    resumed = fit(X, counter := Counter())
    seed = tomllib.loads(Path("run/config.toml").read_text())["seed"]
    expected = quick().set_params(random_state=seed).fit(X, few).predict_proba(X)
    assert counter.batches == 25 - 8
    for model in (resumed, fit(X, At(1, fail)), LadderClassifier.load("run")):
        np.testing.assert_array_equal(model.predict_proba(X), expected)
    for other in (4 * X, X[::-1]):
        with pytest.raises(BadInput, match="data have changed"):
            fit(other)
    with pytest.raises(BadInput, match=r"`super_noise_std` is 0\.1 here"):
        fit(X, noise=0.1)


@pytest.mark.parametrize("name", presets())
def test_every_preset_is_planned_as_the_command_plans_it(name, monkeypatch):
    class Planned(Exception):
        pass

    def stop(plan, monitor):
        raise Planned(plan.config)

    monkeypatch.setattr("ladder.runs._train.trained", stop)
    # Only VAT reads its radius, and no preset trains by that.
    wanted = Config.of(expand(read_preset(name))[0] | {"seed": 0, "vat_radius": None})
    X = np.random.RandomState(0).rand(20, math.prod(named_shape(wanted.rows.dataset)[0]))
    with pytest.raises(Planned) as planned:
        LadderClassifier(preset=name, random_state=0).fit(X, np.arange(20) % 10)
    for group in ("network", "schedule", "methods", "procedure", "preprocessing"):
        assert getattr(planned.value.args[0], group) == getattr(wanted, group)


def test_the_image_preset_trains_by_name_and_from_its_file():
    y = np.arange(60) % 10
    X = np.random.RandomState(0).rand(10, 1, 7, 7).repeat(4, 2).repeat(4, 3)[y]
    few = np.where(np.arange(60) < 20, y, -1)
    assert LadderClassifier(preset="mnist_100_image", random_state=0).fit(X, few).score(X, y) > 0.9
    settings = tomllib.loads((ROOT / "ladder/config/presets/mnist_100_image.toml").read_text())
    settings |= {"labeled_samples": 20, "unlabeled_samples": 60}
    assert LadderClassifier(config=settings, random_state=0).fit(X, few).score(X, y) > 0.9


def test_it_prints_nothing_unless_asked_even_on_a_terminal(capsys, monkeypatch):
    X, few, _ = blobs()
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    frame = pd.DataFrame(X, columns=list("abc")).assign(id=range(120))
    with pytest.warns(UserWarning, match="'id' is left out"):
        quick().fit(frame, few).predict(frame)
    assert capsys.readouterr() == ("", "")
    quick(extensions=[Printing(after_training=True)]).fit(X, few)
    assert "epoch 25" in capsys.readouterr().err
    quick(verbose=True).fit(X, few)
    assert "12 labelled" in capsys.readouterr().err


def test_a_loaded_model_knows_its_inputs(tmp_path):
    X, few, _ = blobs()
    quick().fit(frame := pd.DataFrame(X, columns=list("abc")), few).save(tmp_path / "named.h5")
    quick().fit(X, few).save(tmp_path / "plain.h5")
    named, plain = (LadderClassifier.load(tmp_path / f"{n}.h5") for n in ("named", "plain"))
    assert (named.n_features_in_, named.feature_names_in_.tolist()) == (3, ["a", "b", "c"])
    assert plain.n_features_in_ == 3 and not hasattr(plain, "feature_names_in_")
    np.testing.assert_array_equal(named.predict(frame), plain.predict(X))
    released = LadderClassifier.load(ROOT / "tests/release/format_1/model.h5")
    assert released.n_features_in_ == len(released.feature_names_in_) == 9


def test_a_pickled_model_runs_without_the_device_that_fitted_it(monkeypatch):
    X, few, _ = blobs()
    model, first = quick(device="cpu:1").fit(X, few), jax.devices("cpu")[:1]
    expected, pickled = model.predict_proba(X), pickle.dumps(model)
    monkeypatch.delenv("DEVICE", raising=False)
    monkeypatch.setattr(jax, "devices", lambda kind=None: first)
    np.testing.assert_array_equal(pickle.loads(pickled).predict_proba(X), expected)
