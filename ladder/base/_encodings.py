"""The encoding of a user's text file."""

import re

_UNICODE = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be"
_WINDOWS = "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp874 cp932 gb18030 cp949 big5"


def encoding_of(content: bytes, given: str | None = None) -> str:
    """Return the encoding of a text file's bytes.

    `given` replaces a guess, but not valid UTF-8, since one run may read files from different
    programs.
    """
    # Only the distinct cells with non-ASCII bytes are examined, since a table's numbers would
    # outweigh them.
    if b"\0" not in content:
        cells = dict.fromkeys(re.split(rb"[,;|\t\r\n]", content))
        content = b"".join(cell + b" " for cell in cells if not cell.isascii())
    if not content:
        return given or "utf-8"
    import chardet

    detected = chardet.detect(
        content,
        include_encodings=f"ascii {_UNICODE} {_WINDOWS}".split(),
        no_match_encoding=None,
        compat_names=False,
    )["encoding"]
    if detected in (None, "ascii"):
        return given or "utf-8"
    return detected if detected.startswith("utf-8") else given or detected
