"""A trained model, and `model.h5`: everything that prediction needs, in one file."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ladder import _storage
from ladder.data._datasets import Rows
from ladder.data._examples import Codec
from ladder.data._rows import blocks
from ladder.data._whitening import ImagePreprocessing
from ladder.experiment._config import Config, parse_settings, stored_settings
from ladder.experiment._network import encoder_for
from ladder.experiment._predictor import Member, Predictor

FORMAT = _storage.Format("ladder-model", 1)


@dataclass(frozen=True, eq=False)
class Model:
    """One network, or several of one shape whose probabilities are averaged by weight."""

    config: Config
    codec: Codec
    preprocessing: ImagePreprocessing
    members: list[Member]
    #: How the model came to be: iterations, status, which weights, the estimate of its error.
    training: Mapping[str, Any] = field(default_factory=dict)

    @functools.cached_property
    def _predictor(self) -> Predictor:
        network = encoder_for(self.config, self.codec.input_shape)
        return Predictor(network, self.config.valid_batch_size, self.config.device)

    def probabilities(self, features: Rows) -> np.ndarray:
        """Class probabilities for rows that the codec has scaled."""
        return self._blockwise(self._predictor.probabilities, features)

    def learned_features(self, features: Rows) -> np.ndarray:
        """The activations below the softmax layer, of each network side by side."""
        return self._blockwise(self._predictor.features, features)

    @property
    def num_learned_features(self) -> int:
        below_top = encoder_for(self.config, self.codec.input_shape).levels[-2].shape
        return math.prod(below_top) * sum(bool(member.weight) for member in self.members)

    def _blockwise(self, compute: Callable[..., np.ndarray], features: Rows) -> np.ndarray:
        parts = [compute(self._placed, self.preprocessing.apply(x)) for x in blocks(features)]
        return np.concatenate(parts) if parts else np.empty((0, len(self.codec.classes)))

    @functools.cached_property
    def _placed(self) -> list[Member]:
        return self._predictor.place(self.members)

    def __getstate__(self) -> dict[str, Any]:
        """scikit-learn copies estimators by pickling, which compiled functions do not survive."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def save(self, path: Path) -> None:
        layout, scaling = self.codec.to_stored()
        settings = stored_settings(self.config)
        for location in ("data", "unlabeled_data", "test_data", "init_from"):
            settings.pop(location, None)  # The file travels; the author's paths should not.
        if self.training.get("own_data"):
            settings.pop("dataset", None)
        contents = {
            "settings": settings,
            "codec": layout,
            "scaling": scaling,
            "preprocessing": self.preprocessing.to_arrays(),
            "members": [member._asdict() for member in jax.device_get(self.members)],
            "training": self.training,
        }
        _storage.save(path, FORMAT, contents)

    @classmethod
    def load(cls, path: Path, **overrides: Any) -> "Model":
        """Open `model.h5`. `overrides` replace settings, such as `device`."""
        contents = _storage.load(path, FORMAT)
        return cls(
            Config(**parse_settings(contents["settings"]) | overrides),
            Codec.from_stored(contents["codec"], contents["scaling"]),
            ImagePreprocessing.from_arrays(contents["preprocessing"]),
            [Member(**member) for member in contents["members"]],
            contents["training"],
        )
