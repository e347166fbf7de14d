"""Opening a file that may be compressed, and working out the encoding of its text."""

import bz2
import codecs
import gzip
import lzma
import re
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
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8-sig",
}
# Western text has its accents one or two at a time, and never these five unassigned bytes.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{3}|[\x81\x8d\x8f\x90\x9d]")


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


def marked_encoding(start: bytes) -> str | None:
    """The encoding that a file's first bytes give away."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if start.startswith(mark):
            return encoding
    for encoding, zeros, others in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        if start[zeros::2].count(0) > len(start) / 4 > 4 * start[others::2].count(0):
            return encoding
    return None


def find_encoding(path: Path, given: str | None) -> str:
    """An encoding in which the whole file is valid text."""
    with open_bytes(path) as file:
        stated = given or marked_encoding(file.read(4096))
    if (line := _first_invalid_line(path, stated or "utf-8")) is None:
        return stated or "utf-8"
    with open_bytes(path) as file:
        if stated or any(map(_NOT_WESTERN.search, iter(lambda: file.read(1 << 20), b""))):
            raise BadInput(
                f"{path}, row {line}: the text is not valid {stated or 'UTF-8'}. Save the file as "
                "UTF-8, or name its encoding, as in `encoding=cp1251` or `encoding=shift_jis`."
            )
    logger.warning(
        "%s is not UTF-8 (see row %d), so it is read as Windows Western text. If names come out "
        "garbled, give `encoding`.",
        path,
        line,
    )
    return "cp1252"


def _first_invalid_line(path: Path, encoding: str) -> int | None:
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    with open_bytes(path) as file:
        try:
            while block := file.read(1 << 20):
                line += decoder.decode(block).count("\n")
            decoder.decode(b"", final=True)
        except UnicodeError as error:
            return line + block[: getattr(error, "start", 0)].count(b"\n")
    return None
