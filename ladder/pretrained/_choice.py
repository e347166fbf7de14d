"""Which network reads a run's photos, and which its texts."""

import json
import re
from collections.abc import Sequence
from functools import cached_property

from ladder.base import BadInput, logger
from ladder.pretrained._files import NetworkFiles, Unavailable, fetch_file
from ladder.pretrained._network import Network
from ladder.pretrained._photos import PhotoNetwork
from ladder.pretrained._texts import TextNetwork

PHOTOS = "facebook/dinov2-small"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_FAMILIES: dict[str, type[Network]] = {"dinov2": PhotoNetwork, "bert": TextNetwork}
_WITHOUT = {"image": "Photos are read as raw pixels", "text": "Text is read as n-grams"}
#: The share of its longer words that the English vocabulary must know, for a text to be English.
_ENGLISH_SHARE = 0.55


def network_from(files: NetworkFiles, device: str | None = None) -> Network:
    return _FAMILIES[files.settings("config.json")["model_type"]](files, device)


class PretrainedNetworks:
    """Gives the networks that the setting `pretrained` names, and else the usual ones."""

    def __init__(self, names: Sequence[str], device: str | None = None) -> None:
        self._names = [name for name in names if name not in ("auto", "none")]
        self._usual, self._device = "none" not in names, device
        self._chosen: dict[str, Network | None] = {}

    @property
    def named(self) -> list[Network]:
        return list(self._named.values())

    def is_named(self, kind: str) -> bool:
        return kind in self._named

    def network(self, kind: str, cells: Sequence[str] = ()) -> Network | None:
        """For `image` or `text`. None, after a line that says why, if there is none to be had."""
        if kind not in self._chosen:
            self._chosen[kind] = self._named.get(kind)
            try:
                if self._usual and not self._chosen[kind]:
                    name = PHOTOS if kind == "image" else _for_language_of(cells)
                    self._chosen[kind] = network_from(NetworkFiles.fetch(name), self._device)
            except Unavailable as error:
                logger.warning(f"{_WITHOUT[kind]}; a pretrained network would do better. {error}")
        return self._chosen[kind]

    def refuse_unused(self) -> None:
        for kind in self._named.keys() - self._chosen.keys():
            network = self._named[kind]
            raise BadInput(
                f"`pretrained` names {network.files.name}, which reads {network.noun}, but the "
                "data have none. Leave it out, or name the columns of text in `text_columns`."
            )

    @cached_property
    def _named(self) -> dict[str, Network]:
        networks = [network_from(NetworkFiles.fetch(name), self._device) for name in self._names]
        named = {network.reads: network for network in networks}
        if len(named) < len(networks):
            raise BadInput("`pretrained` takes at most one network for photos and one for text.")
        return named


def _for_language_of(texts: Sequence[str]) -> str:
    known = json.loads(fetch_file(ENGLISH, "tokenizer.json").read_bytes())["model"]["vocab"]
    sample = " ".join(text[:300] for text in texts[:: 1 + len(texts) // 1000])
    words = re.findall(r"[^\W\d_]{4,}", sample.lower())
    is_english = sum(word in known for word in words) >= _ENGLISH_SHARE * len(words)
    return ENGLISH if is_english else MULTILINGUAL
