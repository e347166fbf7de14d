"""The scikit-learn face of the ladder network."""

import logging
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ladder._errors import BadInput
from ladder._messages import logger, only_messages_from
from ladder.data._encoding._classes import is_unlabeled
from ladder.data._examples import examples_from_arrays
from ladder.data._readers._cells import cell_text, distinct
from ladder.experiment._config import SETTINGS, Group, parse_settings
from ladder.experiment._config_files import expand, read_config
from ladder.experiment._cross_validation import describe_findings
from ladder.experiment._data import Source
from ladder.experiment._model import Model
from ladder.experiment._opening import open_model
from ladder.experiment._plan import make_plan
from ladder.experiment._trainer import Trainer

__all__ = ["LadderClassifier"]

#: The settings that act without files or a run folder.
_USABLE = (
    {s.name for s in SETTINGS.values() if s.group in (Group.MODEL, Group.TRAINING, Group.ROWS)}
    | {"input_shape", "log_every", "valid_batch_size", "max_skipped", "device"}
) - {"dataset", "weights", "patience"}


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
        verbose: Whether to print progress.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.
        estimate_: What held-out labels say: `estimated_error_percent`, its 95%
            `estimated_error_interval`, and whether the `unlabeled_rows_helped`.
    """

    classes_: np.ndarray
    estimate_: dict[str, Any]

    def __init__(
        self,
        hidden_layer_sizes: tuple[int, ...] | None = None,
        *,
        noise: float | None = None,
        max_epochs: int | None = None,
        config: Mapping[str, Any] | str | PathLike[str] | None = None,
        random_state: int | np.random.RandomState | None = None,
        device: str | None = None,
        verbose: bool = False,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.noise = noise
        self.max_epochs = max_epochs
        self.config = config
        self.random_state = random_state
        self.device = device
        self.verbose = verbose

    def fit(self, X: Any, y: Any) -> Self:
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
        given = self._settings(len(classes))
        with only_messages_from(logging.INFO if self.verbose else logging.WARNING):
            examples = examples_from_arrays(X, y, input_shape=given.get("input_shape"))
            trainer = Trainer(make_plan(given, source=Source(examples, own=True)))
            trainer.loop.run()
            self._adopt(trainer.model(trainer.current_weights, {"status": "finished"}))
            if self.estimate_:
                logger.info(describe_findings(self.estimate_))
        # The reader trims text and makes whole numbers of the rest; answer in the caller's own.
        own = {cell_text(c) if isinstance(c, str) else int(c): c for c in classes}
        self.classes_ = np.array([own[name] for name in self._model.codec.classes], classes.dtype)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        features = self._features(X)
        return self._model.probabilities(features)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: Any) -> np.ndarray:
        """The learned features: the activations below the softmax, of each network in turn."""
        features = self._features(X)
        return self._model.learned_features(features)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label."""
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
        """Open a `model.h5` or a run folder."""
        estimator = cls(device=device)
        estimator._adopt(open_model(Path(path), device=device))
        return estimator

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.three_d_array = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _adopt(self, model: Model) -> None:
        self._model = model
        self.classes_ = np.array(model.codec.classes)
        self.estimate_ = dict(model.training.get("findings", {}))
        self._n_features_out = model.num_learned_features

    def _features(self, X: Any) -> Any:
        check_is_fitted(self)
        with only_messages_from(logging.INFO if self.verbose else logging.WARNING):
            return self._model.codec.transform(self._validated(X, reset=False))

    def _validated(self, X: Any, *, reset: bool) -> Any:
        if hasattr(X, "iloc") and X.ndim == 2:  # These may hold text, and are matched by name.
            return validate_data(self, X, skip_check_array=True) if reset else X
        checks = {"accept_sparse": "csr", "allow_nd": True, "ensure_all_finite": "allow-nan"}
        return validate_data(self, X, reset=reset, **checks)

    def _settings(self, num_classes: int) -> dict[str, Any]:
        if isinstance(self.config, str | PathLike):
            given, *others = expand(read_config(Path(self.config)))
            if others:
                raise BadInput(f"{self.config} holds a grid. Give each setting one value.")
        else:
            given = parse_settings(self.config or {})
        for name in given:
            if name not in _USABLE:
                raise BadInput(f"The setting {name} works with `ladder train`, but not in config=.")
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = given.get("seed", check_random_state(seed).randint(2**31))
        hidden = self.hidden_layer_sizes
        arguments = {
            "seed": seed,
            "encoder_layers": None if hidden is None else [*np.atleast_1d(hidden), num_classes],
            "super_noise_std": self.noise,
            "f_local_noise_std": self.noise,
            "num_epochs": self.max_epochs,
            "device": self.device,
        }
        return given | parse_settings({k: v for k, v in arguments.items() if v is not None})


def _as_labels(y: Any) -> np.ndarray:
    """A list that mixes text and -1 must not have its -1 turned into text."""
    array = np.asarray(y)
    return np.asarray(y, object) if array.dtype.kind == "U" and isinstance(y, list) else array


def _has_label(y: np.ndarray) -> np.ndarray:
    values, places = distinct(y)
    return np.array([not is_unlabeled(cell_text(value), None) for value in values], bool)[places]
