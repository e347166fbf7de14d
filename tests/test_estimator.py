import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import estimator_checks_generator

from ladder import BadInput, LadderClassifier

#: The cheapest settings that still learn. Every check compiles its own steps.
QUICK = {"folds": 0, "lr": 0.1, "decoder_spec": "0", "denoising_cost_x": 0, "batch_size": 500}
USE_MINUS_ONE_AS_A_CLASS = {"check_classifiers_classes"}


def quick(**arguments):
    return LadderClassifier((), max_epochs=25, config=QUICK, random_state=0, **arguments)


def blobs(labeled=12):
    X, y = make_blobs(120, 3, centers=3, random_state=2)
    return X, np.where(np.arange(120) < labeled, y, -1), y


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    ("estimator", "check"),
    list(estimator_checks_generator(quick())),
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
    model = LadderClassifier((8,), max_epochs=60, config={"folds": 2}, random_state=0).fit(X, few)
    assert model.score(X, y) > 0.9
    low, high = model.estimate_["estimated_error_interval"]
    assert low <= model.estimate_["estimated_error_percent"] <= high
    assert model.transform(X).shape == (120, len(model.get_feature_names_out())) == (120, 4 * 8)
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
