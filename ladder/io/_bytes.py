"""Opening a file that may be compressed, as bytes or as text."""

import bz2
import gzip
import io
import lzma
import math
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ladder.base import BadInput, logger

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The content of a file, decompressed if need be. A failure to read it is BadInput."""
    try:
        with path.open("rb") as file:
            start = file.read(8)
            file.seek(0)
            opener = next(
                (o for magic, o in _DECOMPRESSORS.items() if start.startswith(magic)), None
            )
            with opener(file) if opener else file as content:
                yield content
    except PermissionError as error:
        raise BadInput(f"Cannot read {path}: permission denied.") from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise BadInput(f"{path} is damaged or cut short ({error}). Copy it again.") from error


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[IO[str]]:
    encoding = encoding or _encoding_of(path)
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        try:
            yield text
        except UnicodeError as error:
            raise _not_text(path, f"not valid {encoding}") from error


def _encoding_of(path: Path) -> str:
    from charset_normalizer import from_bytes

    with open_bytes(path) as file:  # Plain ASCII tells nothing, and a cut letter would mislead.
        blocks = iter(lambda: file.read(1 << 20), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    wide = sample.rstrip(b"\0").count(0) > sample.count(b"\n")
    if len(sample) == 1 << 20 and not wide:
        sample = sample.rstrip(bytes(range(128, 256)))
    # A table is no prose, so how natural it looks must neither rule out nor outrank valid UTF-8.
    matches = from_bytes(sample, cp_isolation=_WIDE if wide else _NARROW, threshold=math.inf)
    if (match := max(matches, key=lambda m: m.encoding == "utf_8", default=None)) is None:
        raise _not_text(path, "not in a format that can be read, or not Unicode or Western text")
    if match.encoding == "cp1252":
        logger.warning(
            f"{path} is read as Windows Western text. If it is garbled, give `encoding`."
        )
    return match.encoding


def _not_text(path: Path, finding: str) -> BadInput:
    return BadInput(
        f"{path} is {finding}. Save it as CSV in UTF-8, or name its encoding, as in "
        "`encoding=cp1251` or `encoding=shift_jis`."
    )
