"""A pretrained network's files: from a folder, from the hub, or from inside a model file.

Only settings, a vocabulary and safetensors weights are ever fetched, and none of them is code.
"""

import hashlib
import importlib.util
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from ladder.base import BadInput, StateDict

WEIGHTS = "model.safetensors"
#: For each `model_type`, the files that it needs besides the weights, and those that it may have.
_FILES = {
    "dinov2": (["preprocessor_config.json"], []),
    "bert": (["tokenizer.json"], ["sentence_bert_config.json", "1_Pooling/config.json"]),
}
_LIBRARIES = ("huggingface_hub", "safetensors", "tokenizers")


class Unavailable(BadInput):
    """A network cannot be had on this machine."""


@dataclass(frozen=True, eq=False)
class NetworkFiles:
    name: str
    #: The hub's commit; None for a folder.
    revision: str | None
    contents: Mapping[str, bytes]

    @classmethod
    def fetch(cls, name: str, revision: str | None = None) -> Self:
        config = fetch_file(name, "config.json", revision)
        name, revision = (
            (str(Path(name).absolute()), None)
            if Path(name).is_dir()
            else (name, config.parent.name)
        )
        contents = {"config.json": config.read_bytes()}
        family = cls(name, revision, contents).settings("config.json").get("model_type")
        if family not in _FILES:
            raise BadInput(
                f"{name} is a network of the type {family!r}. `pretrained` takes the types "
                "dinov2, for photos, and bert, for text."
            )
        needed, optional = _FILES[family]
        # The weights come last, so where they are at hand no other file is worth a request.
        at_hand = (config.parent / WEIGHTS).exists()
        for file in optional:
            if (config.parent / file).exists() or not at_hand:
                with suppress(Unavailable):
                    contents[file] = fetch_file(name, file, revision).read_bytes()
        for file in (*needed, WEIGHTS):
            contents[file] = fetch_file(name, file, revision).read_bytes()
        return cls(name, revision, contents)

    @cached_property
    def sha256(self) -> str:
        """Of all the files' contents, in the order of their names."""
        digest = hashlib.sha256()
        for file in sorted(self.contents):
            digest.update(self.contents[file])
        return digest.hexdigest()

    def settings(self, file: str) -> StateDict:
        return self._parsed(file, json.loads) if file in self.contents else {}

    def weights(self) -> dict[str, np.ndarray]:
        """As float32, without the prefix that a network gets inside a larger one."""
        require_libraries()
        from safetensors.numpy import load

        return {
            name.removeprefix("bert.").removeprefix("dinov2."): array.astype(np.float32, copy=False)
            for name, array in self._parsed(WEIGHTS, load).items()
        }

    def _parsed(self, file: str, parse: Callable[[bytes], StateDict]) -> StateDict:
        try:
            return parse(self.contents[file])
        except Exception as error:  # Safetensors has no base class for its errors.
            raise BadInput(f"{file} of {self.name} is damaged ({error}). Fetch it again.") from None


def require_libraries() -> None:
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise Unavailable(
            'Pretrained networks need an extra: pip install "ladder-jax[pretrained]".'
        )


def fetch_file(name: str, file: str, revision: str | None = None) -> Path:
    """A copy that is already on this machine is used without asking the hub."""
    require_libraries()
    if Path(name).is_dir():
        if not (path := Path(name) / file).is_file():
            raise Unavailable(f"The folder {name} has no {file}. Save the network with one.")
        return path
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, file, revision=revision)
        is_cached = isinstance(cached, str)
        return Path(str(cached) if is_cached else hf_hub_download(name, file, revision=revision))
    except Exception as error:  # Their types depend on the hub's version and its HTTP library.
        raise Unavailable(
            f"{name} is no folder, and its {file} cannot be downloaded ({type(error).__name__}). "
            "Check the name and the network, or give `pretrained` a folder that holds a copy."
        ) from error
