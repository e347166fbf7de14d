"""One file of a network, from a folder or the Hugging Face hub."""

import hashlib
import importlib.util
from contextlib import suppress
from pathlib import Path

from ladder.base import BadInput, logger
from ladder.devices import cache_root

_LIBRARIES = ("huggingface_hub", "safetensors", "tokenizers")
_SECONDS_TO_ANSWER, _LARGE = 5, 5_000_000


class Unavailable(BadInput):
    """A network cannot be had on this machine."""


def require_libraries() -> None:
    if not all(map(importlib.util.find_spec, _LIBRARIES)):
        raise Unavailable(
            'Pretrained networks need an extra: pip install "ladder-jax[pretrained]".'
        )


def fetch_file(name: str, file: str, revision: str | None = None) -> Path:
    if not (path := find_file(name, file, revision)):
        raise Unavailable(f"{name} has no {file}. Save the network with one, or choose another.")
    return path


def find_file(name: str, file: str, revision: str | None = None) -> Path | None:
    """None if the network has no such file. A copy on this machine is used without asking."""
    require_libraries()
    if Path(name).is_dir():
        return path if (path := Path(name) / file).is_file() else None
    import huggingface_hub as hub

    try:
        if isinstance(cached := hub.try_to_load_from_cache(name, file, revision=revision), str):
            return Path(cached)
        if cached or _note_of_absence(name, file, revision).exists():
            return None
        # A download would try again and again, and say nothing.
        url = hub.hf_hub_url(name, file, revision=revision)
        size = hub.get_hf_file_metadata(url, timeout=_SECONDS_TO_ANSWER).size or 0
        if size > _LARGE:
            logger.info(f"Downloading {file} of {name}: {size / 1e6:,.0f} MB, this once.")
        return Path(hub.hf_hub_download(name, file, revision=revision))
    except Exception as error:  # Their types depend on the hub's version and its HTTP library.
        if revision and getattr(getattr(error, "response", None), "status_code", 0) == 404:
            with suppress(OSError):
                _note_of_absence(name, file, revision).touch()
            return None
        raise Unavailable(
            f"{name} is no folder, and its {file} cannot be downloaded ({type(error).__name__}). "
            "Check the name and the network, or give `pretrained` a folder that holds a copy."
        ) from error


def _note_of_absence(name: str, file: str, revision: str | None) -> Path:
    """Without a connection, only this tells a file that does not exist from one never fetched."""
    digest = hashlib.sha256(f"{name} {revision} {file}".encode()).hexdigest()
    return cache_root() / f"{digest}.absent"
