"""Opening a file that may be compressed, as bytes or as text."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from ladder.base import BadInput, encoding_of, logger

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """Open a file as bytes, decompressing it if need be. A failure to read raises `BadInput`."""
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
        raise BadInput(
            f"Cannot read {path}: permission denied. If a program such as Excel has it open, "
            "close it there."
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise BadInput(f"{path} is damaged or cut short ({error}). Copy it again.") from error


@contextmanager
def open_text(path: Path, given: str | None) -> Iterator[io.TextIOWrapper]:
    """Open a file as text, in the `given` encoding or else in one guessed from its content."""
    # ASCII fits most encodings, so the guess uses the first block with any other bytes.
    with open_bytes(path) as file:
        blocks = iter(lambda: file.read(1 << 20) + file.readline(1 << 16), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
    encoding = encoding_of(sample, given)
    if not given and not encoding.startswith("utf"):
        words = re.findall(r'[^\s,;|"]{1,30}', sample.decode(encoding, "replace"))
        logger.warning(
            f"{path} is read as {encoding}, which is a guess. If "
            f"{next((word for word in words if not word.isascii()), '')!r} is garbled, give "
            "`encoding`."
        )
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding, newline="") as text:
        try:
            yield text
        except UnicodeError as error:
            raise BadInput(
                f"{path} is not in a format that can be read, or not valid {encoding}. Save it as "
                "CSV in UTF-8, or name its encoding, as in `encoding=cp1251`."
            ) from error
