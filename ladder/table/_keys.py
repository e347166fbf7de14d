"""Hashes of cells and rows that stay the same when a spreadsheet spells the cells otherwise."""

import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence

import numpy as np

from ladder.table._cells import loosely, spelling_key, truth_of
from ladder.table._column import Column
from ladder.table._dates import date_key
from ladder.table._numbers import MISSING

#: A longer text is known by so many of its first letters, and a checksum.
EXCERPT = 300
_CHECKSUM = re.compile(r" #[0-9a-f]{1,8}")
#: Spreadsheets keep 15 digits of a fraction, or fewer, so its last bits do not count.
_IGNORED_BITS = np.uint64(14)


def abbreviated(text: str) -> str:
    """Return a long text as its start and a checksum, and any other as it is."""
    if len(text) <= EXCERPT or _CHECKSUM.fullmatch(text[EXCERPT:]):
        return text
    return f"{text[:EXCERPT]} #{zlib.crc32(text.encode(errors='replace')):x}"


def cell_hashes(column: Column) -> np.ndarray:
    """Return a hash of what each cell means, as a number, a truth value, a date or a text."""
    values, is_word = column.numbers
    hashes = _hashed_numbers(values)
    if is_word.any():
        texts, codes = column.distinct
        used = np.unique(codes[is_word])
        by_code = np.zeros(len(texts), np.uint64)
        by_code[used] = _hashed_words([texts[code] for code in used])
        hashes[is_word] = by_code[codes[is_word]]
    return hashes


def cell_keys(columns: Sequence[Column], count: int) -> np.ndarray:
    """Return a hash of each row's cells, whatever the order of the columns."""
    if not columns:
        return mixed(np.arange(count, dtype=np.uint64))
    factors = hashed_texts(loosely(column.name) for column in columns) | np.uint64(1)
    keys = np.zeros(count, np.uint64)
    for column, factor in zip(columns, factors, strict=True):
        keys += cell_hashes(column) * factor
    return mixed(keys)


def id_keys(column: Column) -> np.ndarray:
    """Return a hash of each id. A spreadsheet may drop its leading zeros."""
    return hashed_texts(column.texts.str.strip_chars_start("0").str.to_lowercase())


def hashed_texts(texts: Iterable[str]) -> np.ndarray:
    """Return 64 bits for each text, which are the same on every machine and in every release."""
    digests = (hashlib.blake2s(text.encode(errors="replace"), digest_size=8) for text in texts)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8").astype(np.uint64)


def mixed(bits: np.ndarray) -> np.ndarray:
    """Return the bits scrambled, so that alike inputs give unrelated outputs (SplitMix64)."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def _hashed_numbers(values: np.ndarray) -> np.ndarray:
    """Return a hash of each number, ignoring the last bits of those below a billion.

    A blank has the hash 0, so that an empty column changes no key.
    """
    bits = (values + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
    half = np.uint64(1) << (_IGNORED_BITS - np.uint64(1))
    is_large = abs(values) >= 1e9  # These are ids and time stamps, all of whose digits count.
    bits = np.where(is_large, bits, (bits + half) >> _IGNORED_BITS)
    return np.where(np.isnan(values), np.uint64(0), mixed(bits))


def _hashed_words(words: Sequence[str]) -> np.ndarray:
    # An apostrophe may have been put in front, to keep a spreadsheet from running the cell.
    plain = [abbreviated(word).lstrip("'") for word in words]
    hashes = hashed_texts(date_key(word) or spelling_key(word) for word in plain)
    truths = np.array([truth_of(word) for word in plain], float)
    hashes = np.where(np.isnan(truths), hashes, _hashed_numbers(truths))
    return np.where([word.lower() in MISSING for word in plain], np.uint64(0), hashes)
