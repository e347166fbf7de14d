"""Sentence encoders of the BERT family (Reimers and Gurevych 2019)."""

import hashlib
import json
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import jax
import numpy as np

from ladder.base import PyTree, StateDict, two_at_a_time
from ladder.pretrained._layers import Weights, attended, dense, feed_forward, normalized, pair
from ladder.pretrained._network import Network

#: A longer text than the network takes is the mean of its parts, up to this many.
MAX_PARTS = 16
_LETTERS_IN_A_TOKEN = 20  # More than any usual text has.
#: Texts are padded to one of these lengths, each of which is compiled once.
_LENGTHS = (8, 12, 16, 20, 24, 32, 40, 48, 64, 96, 128, 192, 256, 384, 512)
_TOKENS_ON_CPU, _TOKENS = 512, 8192


class TextNetwork(Network):
    reads, noun, cells_at_once = "text", "texts", 1024

    def key(self, cell: str) -> bytes:
        return hashlib.sha256(cell.encode(errors="replace")).digest()

    def compute(self, cells: Sequence[str]) -> np.ndarray:
        parts: dict[int, list[tuple[int, list[int]]]] = {}
        for row, cell in enumerate(cells):
            for part in self._parts(cell):
                length = min(self._longest, *(n for n in _LENGTHS if n >= len(part)))
                parts.setdefault(length, []).append((row, part))
        vectors = np.zeros((len(cells), self.width), np.float32)
        on_cpu = self.params["positions"].device.platform == "cpu"
        owners, inputs, masks = [], [], []
        for length, alike in parts.items():
            size = (_TOKENS_ON_CPU if on_cpu else _TOKENS) // length
            for start in range(0, len(alike), size):
                rows, batch = zip(*alike[start : start + size], strict=True)
                tokens, mask = np.zeros((size, length), np.int32), np.zeros((size, length), bool)
                for place, part in enumerate(batch):
                    tokens[place, : len(part)], mask[place, : len(part)] = part, True
                owners.append(list(rows))
                inputs.append(tokens)
                masks.append(mask)
        for owner, sums in zip(owners, two_at_a_time(self._sums, inputs, masks), strict=True):
            np.add.at(vectors, owner, sums[: len(owner)])
        return vectors

    def arranged(self, weights: Weights) -> PyTree:
        first_type = weights["embeddings.token_type_embeddings.weight"][0]
        return {
            "words": weights["embeddings.word_embeddings.weight"],
            "positions": weights["embeddings.position_embeddings.weight"] + first_type,
            "first": pair(weights, "embeddings.LayerNorm"),
            "layers": [
                _arranged_layer(weights, f"encoder.layer.{number}")
                for number in range(self.config["num_hidden_layers"])
            ],
        }

    def _sums(self, tokens: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Each part's vector, times its length."""
        params, epsilon = self.params, self.config["layer_norm_eps"]
        x = _start(tokens, params["words"], params["positions"], params["first"], epsilon)
        for layer in params["layers"]:
            x = _layer(x, mask, layer, self.config["num_attention_heads"], epsilon)
        if self.files.settings("1_Pooling/config.json").get("pooling_mode_cls_token"):
            return np.asarray(x)[:, 0] * mask.sum(1, keepdims=True)
        return np.einsum("rtw,rt->rw", np.asarray(x), mask.astype(np.float32))

    def _parts(self, text: str) -> list[list[int]]:
        size = self._longest - 2
        opening, *body, closing = self._tokenizer.encode(
            text[: MAX_PARTS * size * _LETTERS_IN_A_TOKEN]
        ).ids
        starts = range(0, max(1, len(body)), size)[:MAX_PARTS]
        return [[opening, *body[start : start + size], closing] for start in starts]

    @cached_property
    def _longest(self) -> int:
        stated = self.files.settings("sentence_bert_config.json").get("max_seq_length")
        return min(stated or _LENGTHS[-1], _LENGTHS[-1], self.config["max_position_embeddings"])

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import Tokenizer

        whole = self.files.settings("tokenizer.json") | {"padding": None, "truncation": None}
        return Tokenizer.from_str(json.dumps(whole))


def _arranged_layer(weights: Weights, name: str) -> StateDict:
    parts = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
    return {
        "attention": pair(weights, *parts),
        "mix": pair(weights, f"{name}.attention.output.dense"),
        "after_mix": pair(weights, f"{name}.attention.output.LayerNorm"),
        "up": pair(weights, f"{name}.intermediate.dense"),
        "down": pair(weights, f"{name}.output.dense"),
        "after_down": pair(weights, f"{name}.output.LayerNorm"),
    }


@jax.jit
def _start(
    tokens: jax.Array, words: jax.Array, positions: jax.Array, first: PyTree, epsilon: float
) -> jax.Array:
    return normalized(words[tokens] + positions[: tokens.shape[1]], first, epsilon)


@partial(jax.jit, static_argnums=(3, 4))
def _layer(x: jax.Array, mask: jax.Array, layer: PyTree, heads: int, epsilon: float) -> jax.Array:
    x += dense(attended(x, layer["attention"], heads, mask), layer["mix"])
    x = normalized(x, layer["after_mix"], epsilon)
    x += feed_forward(x, layer["up"], layer["down"])
    return normalized(x, layer["after_down"], epsilon)
