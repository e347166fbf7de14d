"""Tables that list image files."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from ladder.base import BadInput
from ladder.io._cells import loosely
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._pixels import images_chunk

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".heic", ".heif", ".hif", ".avif", ".webp"),
    *(".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm"),
)


def with_listed_images(
    reader: Callable[[Path, ReadRequest], Iterator[RawChunk]], path: Path, request: ReadRequest
) -> Iterator[RawChunk]:
    """A table's chunks; or the pixels of the images that it lists, if it has nothing else."""
    first = next(chunks := reader(path, request))
    names = first.names or ()
    listing = [
        place
        for place, texts in first.texts.items()
        if any(texts) and all(text.lower().endswith(IMAGE_SUFFIXES) for text in texts if text)
    ]
    others = [name for at, name in enumerate(names) if at not in listing and loosely(name) != "id"]
    of_images = (
        request.columns is None
        and len(listing) == 1
        and (not others or len(request.shape or ()) == 3)
    )
    if not of_images or request.by_network([_file(path, t) for t in first.texts[listing[0]] if t]):
        yield from chain([first], chunks)
        return
    place, parts, files = listing[0], [first, *chunks], []
    for part in parts:
        for row, text in enumerate(part.texts.get(place, [""] * len(part))):
            files.append(_file(path, text))
            if not files[-1].is_file():
                raise BadInput(
                    f"{part.where(row, names[place])}: there is no image {text!r}. Give paths that "
                    f"are absolute, or relative to {path.parent}."
                )
    labels = (
        None
        if first.labels is None
        else np.concatenate([cast(np.ndarray, p.labels) for p in parts])
    )
    ids = [i for part in parts for i in part.ids or part.texts[place]]
    options = replace(first.options, id_column=first.options.id_column or "file")
    yield images_chunk(str(path), files, request, labels=labels, ids=ids, options=options)


def _file(table: Path, cell: str) -> Path:
    return table.parent / cell.replace("\\", "/")
