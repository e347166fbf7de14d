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
from ladder.learners import PREDICTORS, Inference, Novelty
from ladder.pretrained import Shelf

#: Version 1 holds ladders alone, whose probabilities are averaged.
MODEL_FORMAT = storage.Format("ladder-model", 2)


@dataclass(frozen=True, eq=False)
class Model:
    config: Config
    codec: Codec
    preprocessing: ImagePreprocessing
    blend: Blend
    #: How the model came to be: iterations, status, which weights, the estimate of its error. Any
    #: of these may be absent, as all are from a model of the original program.
    training: SavedState = field(default_factory=dict)
    novelty: Novelty | None = None

    def answers(self, features: Rows) -> np.ndarray:
        """The task's answers for rows that the codec has scaled; NaN for an unreadable photo."""
        return self._blockwise(self.blend.predict, features)

    def unusual(self, features: Rows) -> np.ndarray:
        """Which rows are unlike anything in training. None is, for a model that cannot tell."""
        found = [np.zeros(0, bool)]
        for x in map(np.nan_to_num, blocks(features)):
            found.append(self.codec.featurizer.out_of_range(x))
            if self.novelty:
                found[-1] |= self.novelty.unusual(np.asarray(self.preprocessing.apply(x)))
        return np.concatenate(found)

    def learned_features(self, features: Rows) -> np.ndarray:
        """The activations below the softmax layer, of each network side by side."""
        return self._blockwise(self.blend.features, features)

    def with_settings(self, changes: Settings) -> Self:
        """The same model, such as on another `device` or with a `pretrained` copy."""
        config = Config.of({**self.config.settings(), **changes})
        shelf, device = (
            Shelf(changes.get("pretrained", ()), config.launch.device),
            config.launch.device,
        )
        codec = self.codec.with_embeddings(lambda each: each.placed(device, shelf.named))
        return replace(self, config=config, codec=codec)

    def save(self, path: Path) -> None:
        storage.write_file(path, self.to_bytes())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls._from_contents(storage.load(path, MODEL_FORMAT))

    def to_bytes(self) -> bytes:
        codec = self.codec
        if self.config.cadence.pack_weights:
            codec = codec.with_embeddings(lambda each: each.with_files())
        layout, scaling = codec.to_stored()
        settings = self.config.stored_settings()
        for location in ("data", "unlabeled_data", "test_data", "labels", "init_from"):
            settings.pop(location, None)  # The file travels; the author's paths should not.
        if self.training.get("own_data"):
            settings.pop("dataset", None)
        members = self.blend.members
        contents = {
            "settings": settings,
            "codec": layout,
            "scaling": scaling,
            "preprocessing": self.preprocessing.to_arrays(),
            "members": [
                m.predictor.to_arrays() | {"weight": m.weight, "span": m.span} for m in members
            ],
            "blend": {name: value for name, value in vars(self.blend).items() if name != "members"},
            "learners": [m.predictor.kind for m in members],
            "training": self.training,
            "novelty": self.novelty and vars(self.novelty),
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
                PREDICTORS[kind].from_arrays(own, config.network, codec.input_shape),
                own["weight"],
                own.get("span"),
            )
            for kind, own in zip(kinds, contents["members"], strict=True)
        ]
        preprocessing = ImagePreprocessing.from_arrays(contents["preprocessing"])
        novelty = Novelty(**contents["novelty"]) if contents.get("novelty") else None
        blend = Blend(members, **contents.get("blend", {}))
        return cls(config, codec, preprocessing, blend, contents.get("training", {}), novelty)

    def _blockwise(self, compute: Callable[..., np.ndarray], features: Rows) -> np.ndarray:
        inference = inference_for(self.config.launch, self.config.cadence)
        parts = []
        for x in blocks(features):
            unread = np.isnan(x[:, 0]) if self.codec.reads_photos() else np.zeros(len(x), bool)
            x = np.nan_to_num(x) if unread.any() else x
            parts.append(compute(self.preprocessing.apply(x), inference))
            parts[-1][unread] = np.nan
        return np.concatenate(parts) if parts else np.empty((0, self.codec.task.num_outputs))


def inference_for(launch: LaunchSettings, cadence: CadenceSettings) -> Inference:
    return Inference(launch.device, cadence.valid_batch_size)
