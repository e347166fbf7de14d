"""What the classifier and the regressor share."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from os import PathLike
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ladder.artifacts import Model
from ladder.base import BadInput, Settings, StateDict, UserRows, logger, quietly
from ladder.config import ReadOptions, parse_settings
from ladder.data import Rows
from ladder.datasets import Source
from ladder.devices import choose_devices
from ladder.features import Codec, examples_from_arrays
from ladder.io import is_frame
from ladder.runs import RunFolder, fit_model, open_model, settings_for_arrays
from ladder.tasks import Task
from ladder.training import Extension


class LadderEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    estimate_: StateDict
    _task: ClassVar[type[Task]]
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
        effort: str | None = None,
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
        self.effort = effort

    def transform(self, X: UserRows) -> np.ndarray:
        """The learned features: the activations below the softmax, of each network in turn.

        A model without a network gives its scaled inputs.
        """
        with self._messages():
            return self._ready_model().learned_features(self._features(X))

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
            model = open_model(Path(path), {"device": device})
        if not isinstance(model.codec.task, cls._task):
            raise BadInput(
                f"{path} holds a model for {model.codec.task.kind}, not a {cls.__name__}."
            )
        estimator._adopt(model)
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

    def _fit(self, X: UserRows, y: np.ndarray, num_outputs: int) -> None:
        given = self._settings(num_outputs, X.shape[1:])

        def read(options: ReadOptions, version: int) -> Source:
            examples = examples_from_arrays(
                X,
                y,
                options=options,
                device=given.get("device"),
                version=version,
                task=self._task.kind,
            )
            names = getattr(self, "feature_names_in_", np.array([])).tolist()
            return Source(examples, own=True, inputs={"count": X.shape[1], "names": names})

        with self._messages():
            self._adopt(fit_model(given, read, self.run_dir, self.extensions, verbose=self.verbose))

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
        self.estimate_ = dict(model.training.get("findings", {}))
        self._n_features_out = model.blend.num_features or math.prod(model.codec.input_shape)

    def _messages(self) -> AbstractContextManager[None]:
        return nullcontext() if self.verbose else quietly()

    def _features(self, X: UserRows) -> Rows:
        return self._model.codec.transform(
            self._validated(X, reset=False), self._model.config.reading
        )

    def _settings(self, num_outputs: int, example_shape: tuple[int, ...]) -> Settings:
        hidden, seed = self.hidden_layer_sizes, self.random_state
        arguments = {
            "seed": seed if isinstance(seed, int | np.integer) else None,
            "encoder_layers": None if hidden is None else [*np.atleast_1d(hidden), num_outputs],
            "super_noise_std": self.noise,
            "f_local_noise_std": self.noise,
            "num_epochs": self.max_epochs,
            "device": self.device,
            "effort": self.effort,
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
        if is_frame(X):  # These may hold text, and are matched by name.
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
