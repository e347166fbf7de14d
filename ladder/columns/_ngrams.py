"""Free text without a pretrained network: TF-IDF of letter n-grams, on its leading components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ladder.base import BadInput, SparseMatrix
from ladder.columns._contents import Content
from ladder.columns._markup import plain_text
from ladder.columns._privacy import fewest_rows
from ladder.table import MOST_LETTERS

_BUCKETS, _KEPT, _COMPONENTS = 1 << 20, 15_000, 256
#: So many texts, or letters, are counted at once.
_MOST_TEXTS, _LETTERS_AT_ONCE = 20_000, 20_000_000
_ROUGH_FEATURES = 1024


@dataclass(frozen=True, eq=False)
class NGrams(Content):
    """Gives a vector for each text from its n-grams of letters.

    Attributes:
        buckets: The hashes of the commonest n-grams. `axes` has a row for each.
        most_letters: How much of a text is read. A stored model that does not say reads 5,000.
    """

    kind = "letter n-grams"
    buckets: np.ndarray
    rarity: np.ndarray
    axes: np.ndarray
    most_letters: int = 5000

    @classmethod
    def fit(cls, column: str, cells: Sequence[str]) -> Self:
        from sklearn.utils.extmath import randomized_svd

        sample = cells[:: 1 + len(cells) // _texts_at_once(cells)]
        counts = _counts([plain_text(cell)[:MOST_LETTERS] for cell in sample])
        texts = np.bincount(counts.indices, minlength=_BUCKETS)
        # The model stores these n-grams, so rare ones are dropped lest they reveal a text.
        if (common := int((texts >= fewest_rows(counts.shape[0])).sum())) < 2:
            raise BadInput(
                f"The texts of the column {column!r} have too little in common to be read as "
                "n-grams. Add texts, give a `pretrained` network, or ignore the column."
            )
        buckets = np.sort(np.argsort(-texts, kind="stable")[: min(_KEPT, common)])
        rarity = np.log((1 + counts.shape[0]) / (1 + texts[buckets])).astype(np.float32) + 1
        weighted = _weighted(counts, buckets, rarity)
        # With as many components as texts, the texts could be reconstructed from the model.
        count = min(_COMPONENTS, len(buckets), weighted.shape[0] // 4)
        axes = randomized_svd(weighted, count, n_iter=3, random_state=0)
        return cls(
            column,
            "text",
            buckets.astype(np.int32),
            rarity,
            axes[2].T.astype(np.float16),
            MOST_LETTERS,
        )

    def vectors(self, cells: Sequence[str]) -> np.ndarray:
        axes, parts = self.axes.astype(np.float32), []
        for start in range(0, len(cells), size := _texts_at_once(cells)):
            texts = map(self.cleaned, cells[start : start + size])
            counts = _counts([text[: self.most_letters] for text in texts])
            parts.append(_weighted(counts, self.buckets, self.rarity) @ axes)
        lengths = np.linalg.norm(vectors := np.concatenate(parts), axis=1, keepdims=True)
        return vectors / np.where(lengths > 0, lengths, np.nan)

    def key(self, cell: str) -> bytes:
        return ascii(cell).encode()


def rough_ngrams(cells: Sequence[str]) -> np.ndarray:
    """Return the TF-IDF of a few texts' n-grams, folded onto some hundred features."""
    counts = _counts([plain_text(cell[:1000]) for cell in cells])
    buckets, texts = np.unique(counts.indices, return_counts=True)
    if not len(buckets):
        return np.zeros((len(cells), 1))
    weighted = _weighted(counts, buckets, np.log((1 + len(cells)) / (1 + texts)) + 1).tocoo()
    folded, places = np.zeros((len(cells), _ROUGH_FEATURES)), buckets[weighted.col]
    signs = np.where(places // _ROUGH_FEATURES % 2, 1, -1)
    np.add.at(folded, (weighted.row, places % _ROUGH_FEATURES), signs * weighted.data)
    return folded


def _texts_at_once(cells: Sequence[str]) -> int:
    letters = sum(min(len(cell), MOST_LETTERS) for cell in cells)
    return max(min(_MOST_TEXTS, _LETTERS_AT_ONCE * len(cells) // (letters + 1)), 1)


def _counts(cells: Sequence[str]) -> SparseMatrix:
    from sklearn.feature_extraction.text import HashingVectorizer

    hashing = HashingVectorizer(
        analyzer="char_wb",
        ngram_range=(2, 5),
        n_features=_BUCKETS,
        alternate_sign=False,
        norm=None,
        dtype=np.float32,
    )
    return hashing.transform(cells)


def _weighted(counts: SparseMatrix, buckets: np.ndarray, rarity: np.ndarray) -> SparseMatrix:
    from sklearn.preprocessing import normalize

    kept = counts[:, buckets]
    kept.data = (1 + np.log(kept.data)) * rarity[kept.indices]
    return normalize(kept)
