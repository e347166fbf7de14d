"""Fetching a file from the first mirror that serves the right content."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from ladder.base import BadInput, logger

_TIMEOUT_SECONDS = 30

Content = TypeVar("Content")


def download(
    name: str, mirrors: Sequence[str], folder: Path, read: Callable[[Path], Content]
) -> Content:
    """Save `name` in `folder` and return what `read` makes of it; BadInput rejects a copy."""
    failures = []
    for mirror in mirrors:
        url = f"{mirror.rstrip('/')}/{name}"
        logger.info("Downloading %s", url)
        try:
            _save(url, folder / name)
            return read(folder / name)
        except (OSError, ValueError) as error:
            failures.append(f"{url}: {str(error).rstrip('.')}")
    raise BadInput(
        f"Could not download {name} ({'; '.join(failures)}). Try again, name another `mirror`, "
        "or fetch the files yourself and give their folder to `from`."
    )


def _save(url: str, target: Path) -> None:
    from pooch import HTTPDownloader

    if not url.startswith(("http://", "https://")):
        raise ValueError("a mirror's address starts with https:// or http://")
    fetch = HTTPDownloader(
        progressbar=sys.stderr.isatty(), chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS
    )
    fetch(url, str(target), None)
