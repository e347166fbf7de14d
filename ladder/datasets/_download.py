"""Fetching a file from the first mirror that serves the right content."""

import http.client
import urllib.error
import urllib.request
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from tqdm import tqdm

from ladder.base import BadInput, logger

_TIMEOUT_SECONDS = 30
_MAX_BYTES = 1 << 30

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
        except (OSError, ValueError, http.client.HTTPException) as error:
            failures.append(f"{url}: {str(error).rstrip('.')}")
    raise BadInput(
        f"Could not download {name} ({'; '.join(failures)}). Try again, name another `mirror`, "
        "or fetch the files yourself and give their folder to `from`."
    )


def _save(url: str, target: Path) -> None:
    if not url.startswith(("http://", "https://")):
        raise ValueError("a mirror's address starts with https:// or http://")
    try:
        response = urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS)
    except urllib.error.HTTPError as error:
        error.close()
        raise
    with response, target.open("wb") as file:
        size = int(response.headers.get("Content-Length") or 0)
        with tqdm(total=size or None, unit="B", unit_scale=True, disable=None, leave=False) as bar:
            while block := response.read(1 << 16):
                bar.update(file.write(block))
                if file.tell() > _MAX_BYTES:
                    raise OSError("the reply is far longer than the data set")
        if file.tell() < size:
            raise OSError(f"the connection ended after {file.tell()} of {size} bytes")
