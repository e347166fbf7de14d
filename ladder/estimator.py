"""The scikit-learn face of the ladder network."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags, assert_all_finite, check_array, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, StateDict, UserLabels, UserRows, logger, quietly
from ladder.config import parse_settings
from ladder.data import Rows
from ladder.datasets import Source
from ladder.devices import choose_devices
from ladder.features import Codec, examples_from_arrays
from ladder.io import cell_text, distinct
from ladder.runs import RunFolder, fit_model, open_model, settings_for_arrays
from ladder.tasks import is_unlabeled
from ladder.training import Extension

__all__ = ["LadderClassifier"]


class LadderClassifier(
    ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator
):
    """A classifier that also learns from rows without labels, marked by -1 in `y`.

    `X` is a table (an array, a sparse matrix, or a pandas frame, which may hold text), signals
    (N, T, C) or images. It is scaled inside, and may have missing values. Whatever is left as None
    is chosen for it.

    Args:
        hidden_layer_sizes: The widths of the fully connected layers below the softmax.
        noise: The standard deviation of the noise, on the scaled input and on every layer.
        max_epochs: Passes over the rows.
        config: Any other settings of `ladder train`, as a dict or the path of a TOML file.
        random_state: Seeds the weights, the noise and the order of batches.
        device: `auto`, `cpu`, `gpu`, `gpu:N` or `all`. None reads `$DEVICE`.
        verbose: Whether to print progress. If not, warnings about the data are Python's own.
        preset: The name of a recipe to train exactly, in place of choices. It leaves the rows and
            their labels as `fit` gets them. The other arguments override it.
        run_dir: A folder for the log and the checkpoints. After a kill, the same `fit` carries on;
            after the end, it loads the model.
        extensions: Your own, for the main loop.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        estimate_: What held-out labels say: `estimated_error_percent`, its 95%
            `estimated_error_interval`, and whether the `unlabeled_rows_helped`.
        n_features_in_: The size of the second axis of `X`.
        feature_names_in_: The names of its columns, if it had any.

    Example:
        >>> X = np.random.RandomState(0).randn(200, 2) + np.repeat([[-3, 0], [3, 0]], 100, axis=0)
        >>> y = np.where(np.arange(200) % 100 < 6, np.arange(200) // 100, -1)
        >>> model = LadderClassifier((8,), max_epochs=30, random_state=0).fit(X, y)
        >>> model.predict([[-3, 0], [3, 0]]).tolist()
        [0, 1]
    """

    classes_: np.ndarray
    estimate_: StateDict
    _loaded = False
    _device_in_doubt = False

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] | None = None,
        *,
        noise: float | None = None,
        max_epochs: int | None = None,
        config: Settings | str | PathLike[str] | None = None,
        random_state: int | np.random.RandomState | None = None,
        device: str | None = None,
        verbose: bool = False,
        preset: str | None = None,
        run_dir: str | PathLike[str] | None = None,
        extensions: Sequence[Extension] = (),
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.noise = noise
        self.max_epochs = max_epochs
        self.config = config
        self.random_state = random_state
        self.device = device
        self.verbose = verbose
        self.preset = preset
        self.run_dir = run_dir
        self.extensions = extensions

    def fit(self, X: UserRows, y: UserLabels) -> Self:
        """Learn from all rows of `X`, and from the labels that `y` has for some.

        Args:
            X: A table (N, D), signals (N, T, C) or images (N, C, H, W).
            y: N labels: whole numbers or text, with -1, None or NaN for a row without one.

        Returns:
            This estimator.

        Raises:
            BadInput: If the data or a setting are unusable, or `run_dir` holds another run.
            Diverged: If a step was not finite.
            Interrupted: After a signal.
        """
        if y is None:
            raise BadInput("LadderClassifier requires y to be passed, but the target y is None.")
        X, y = self._validated(X, reset=True), column_or_1d(_as_labels(y), warn=True)
        check_consistent_length(X, y)
        labeled = y[_has_label(y)]
        labeled = np.array(labeled.tolist()) if y.dtype == object else labeled
        assert_all_finite(labeled, input_name="y")
        check_classification_targets(labeled)
        if len(np.unique(labeled)) < 2:
            raise BadInput(
                "Training needs two classes or more, but y has at most one class. "
                "Note that -1 marks a row without a label."
            )
        classes = np.unique(labeled)
        if len({cell_text(name) for name in classes}) < len(classes):
            raise BadInput(
                "Some labels differ only in spaces or invisible characters. Strip or rename them."
            )
        given = self._settings(len(classes), X.shape[1:])

        def read(version: int) -> Source:
            shape = given.get("input_shape")
            examples = examples_from_arrays(X, y, input_shape=shape, version=version)
            names = getattr(self, "feature_names_in_", np.array([])).tolist()
            return Source(examples, own=True, inputs={"count": X.shape[1], "names": names})

        with self._messages():
            self._adopt(fit_model(given, read, self.run_dir, self.extensions, verbose=self.verbose))
        # The reader trims text and makes whole numbers of the rest; answer in the caller's own.
        own = {cell_text(c) if isinstance(c, str) else int(c): c for c in classes}
        self.classes_ = np.array([own[name] for name in self._model.codec.classes], classes.dtype)
        return self

    def predict_proba(self, X: UserRows) -> np.ndarray:
        """Return each row's probability of each of `classes_`, of shape (N, classes).

        `X` is of the kind that `fit` got. A frame's columns are matched by name.

        Raises:
            ValueError: If `X` lacks a column, or has another shape.
        """
        with self._messages():
            return self._ready_model().probabilities(self._features(X))

    def predict(self, X: UserRows) -> np.ndarray:
        """Return the likeliest of `classes_` for each row. `X` is as for `predict_proba`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: UserRows) -> np.ndarray:
        """The learned features: the activations below the softmax, of each network in turn."""
        with self._messages():
            return self._ready_model().learned_features(self._features(X))

    def score(self, X: UserRows, y: UserLabels, sample_weight: UserLabels = None) -> float:
        """The accuracy on the rows that have a label. If none has, it raises `BadInput`."""
        y = column_or_1d(_as_labels(y))
        if not (labeled := _has_label(y)).any():
            raise BadInput("No row has a label, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[labeled]
        truth = np.array(y[labeled].tolist())
        return float(accuracy_score(truth, self.predict(X)[labeled], sample_weight=weights))

    def save(self, path: str | PathLike[str]) -> None:
        """Write a `model.h5`, which `load` and `ladder predict` both open."""
        check_is_fitted(self)
        self._model.save(Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str], *, device: str | None = None) -> Self:
        """Return the fitted estimator in a `model.h5` or a run folder, to predict on `device`.

        Raises:
            BadInput: If there is no model, or it is damaged or from a later release.
        """
        estimator = cls(device=device)
        with estimator._messages():
            estimator._adopt(model := open_model(Path(path), {"device": device}))
        inputs = model.training.get("inputs") or _inputs_of(model.codec)
        estimator.n_features_in_, estimator._loaded = inputs["count"], True
        if inputs["names"]:
            estimator.feature_names_in_ = np.array(inputs["names"], object)
        return estimator

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def __getstate__(self) -> StateDict:
        """The model is pickled as its file's bytes, which need no device and outlast a release."""
        state = dict(super().__getstate__())
        if "_model" in state:
            state["_model"] = self._model.to_bytes(), self._model.config.launch.device
        return state

    def __setstate__(self, state: StateDict) -> None:
        super().__setstate__(dict(state))
        if "_model" in state:
            data, device = state["_model"]
            self._model = Model.from_bytes(data).with_settings({"device": device})
            self._device_in_doubt = True

    def _ready_model(self) -> Model:
        check_is_fitted(self)
        if self._device_in_doubt:
            self._device_in_doubt = False
            try:
                choose_devices(self._model.config.launch.device)
            except BadInput:
                logger.info("This machine lacks the model's device, so it takes what it has.")
                self._model = self._model.with_settings({"device": "auto"})
        return self._model

    def _adopt(self, model: Model) -> None:
        self._model, self._loaded = model, False
        self.classes_ = np.array(model.codec.classes)
        self.estimate_ = dict(model.training.get("findings", {}))
        self._n_features_out = model.blend.num_features

    def _messages(self) -> AbstractContextManager[None]:
        return nullcontext() if self.verbose else quietly()

    def _features(self, X: UserRows) -> Rows:
        return self._model.codec.transform(self._validated(X, reset=False))

    def _settings(self, num_classes: int, example_shape: tuple[int, ...]) -> Settings:
        hidden, seed = self.hidden_layer_sizes, self.random_state
        arguments = {
            "seed": seed if isinstance(seed, int | np.integer) else None,
            "encoder_layers": None if hidden is None else [*np.atleast_1d(hidden), num_classes],
            "super_noise_std": self.noise,
            "f_local_noise_std": self.noise,
            "num_epochs": self.max_epochs,
            "device": self.device,
        }
        given = settings_for_arrays(
            self.preset, self.config, example_shape, has_folder=self.run_dir is not None
        ) | parse_settings(arguments)
        if "seed" not in given:  # A seed that was drawn for a run stays that run's.
            stored = self.run_dir is not None and RunFolder(Path(self.run_dir)).read()
            drawn = check_random_state(seed).randint(2**31)
            given["seed"] = stored.settings["seed"] if stored else int(drawn)
        return given

    def _validated(self, X: UserRows, *, reset: bool) -> UserRows:
        if hasattr(X, "iloc") and X.ndim == 2:  # These may hold text, and are matched by name.
            return validate_data(self, X, skip_check_array=True) if reset else X
        checks = {"accept_sparse": "csr", "allow_nd": True, "ensure_all_finite": "allow-nan"}
        if not reset and self._loaded and not hasattr(X, "columns"):
            return check_array(X, **checks)  # As `ladder predict` does, it takes any layout.
        return validate_data(self, X, reset=reset, **checks)


def _inputs_of(codec: Codec) -> StateDict:
    """What `fit` would have recorded of the data that a model was trained on."""
    shape = codec.layout.shape
    count = len(codec.columns) if codec.columns else shape[-1] if len(shape) == 2 else shape[0]
    return {"count": count, "names": codec.columns}


def _as_labels(y: UserLabels) -> np.ndarray:
    """A list that mixes text and -1 must not have its -1 turned into text."""
    array = np.asarray(y)
    return np.asarray(y, object) if array.dtype.kind == "U" and isinstance(y, list) else array


def _has_label(y: np.ndarray) -> np.ndarray:
    values, places = distinct(y)
    return np.array([not is_unlabeled(cell_text(value), None) for value in values], bool)[places]
