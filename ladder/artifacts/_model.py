"""A trained model, and `model.h5`: everything that prediction needs, in one file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from ladder import storage
from ladder.base import SavedState, Settings
from ladder.config import CadenceSettings, Config, LaunchSettings, parse_settings
from ladder.data import Rows, blocks
from ladder.ensemble import Blend, Member
from ladder.features import Codec, ImagePreprocessing
from ladder.learners import PREDICTORS, Inference

MODEL_FORMAT = storage.Format("ladder-model", 1)


@dataclass(frozen=True, eq=False)
class Model:
    config: Config
    codec: Codec
    preprocessing: ImagePreprocessing
    blend: Blend
    #: How the model came to be: iterations, status, which weights, the estimate of its error. Any
    #: of these may be absent, as all are from a model of the original program.
    training: SavedState = field(default_factory=dict)

    def answers(self, features: Rows) -> np.ndarray:
        """The task's answers for rows that the codec has scaled."""
        return self._blockwise(self.blend.predict, features)

    def learned_features(self, features: Rows) -> np.ndarray:
        """The activations below the softmax layer, of each network side by side."""
        return self._blockwise(self.blend.features, features)

    def with_settings(self, changes: Settings) -> Self:
        """The same model, such as on another `device`."""
        return replace(self, config=Config.of({**self.config.settings(), **changes}))

    def save(self, path: Path) -> None:
        storage.write_file(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls._from_contents(storage.load(path, MODEL_FORMAT))

    def to_bytes(self) -> bytes:
        layout, scaling = self.codec.to_stored()
        settings = self.config.stored_settings()
        for location in ("data", "unlabeled_data", "test_data", "init_from"):
            settings.pop(location, None)  # The file travels; the author's paths should not.
        if self.training.get("own_data"):
            settings.pop("dataset", None)
        members = self.blend.members
        contents = {
            "settings": settings,
            "codec": layout,
            "scaling": scaling,
            "preprocessing": self.preprocessing.to_arrays(),
            "members": [m.predictor.to_arrays() | {"weight": m.weight} for m in members],
            "learners": [m.predictor.kind for m in members],
            "training": self.training,
        }
        return storage.encode(MODEL_FORMAT, contents)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls._from_contents(storage.decode(data, MODEL_FORMAT, "The pickled model"))

    @classmethod
    def _from_contents(cls, contents: SavedState) -> Self:
        config = Config.of(parse_settings(contents["settings"]))
        codec = Codec.from_stored(contents["codec"], contents["scaling"])
        kinds = contents.get("learners", ["ladder"] * len(contents["members"]))
        members = [
            Member(
                PREDICTORS[kind].from_arrays(own, config.network, codec.input_shape), own["weight"]
            )
            for kind, own in zip(kinds, contents["members"], strict=True)
        ]
        preprocessing = ImagePreprocessing.from_arrays(contents["preprocessing"])
        return cls(config, codec, preprocessing, Blend(members), contents.get("training", {}))

    def _blockwise(self, compute: Callable[..., np.ndarray], features: Rows) -> np.ndarray:
        inference = inference_for(self.config.launch, self.config.cadence)
        parts = [compute(self.preprocessing.apply(x), inference) for x in blocks(features)]
        return np.concatenate(parts) if parts else np.empty((0, self.codec.task.num_outputs))


def inference_for(launch: LaunchSettings, cadence: CadenceSettings) -> Inference:
    return Inference(launch.device, cadence.valid_batch_size)
