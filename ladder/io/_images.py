"""Image files: alone, in folders named by class, or listed in a table."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.io._cells import loosely
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._pixels import images_chunk

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")

_UNLABELED = ("unlabeled", "unlabelled")
_OF_OTHER_PROGRAMS = (
    ".",
    "__MACOSX",
    "__pycache__",
    "@eaDir",
    "@__thumb",
    "$RECYCLE.BIN",
    "#recycle",
)
#: Within a class's folder.
_THUMBNAILS = re.compile(r"_?(thumb(nail)?s|cache)|folder\.jpg|albumart.*\.jpg", re.I)


def read_images(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    found = _find(path, request)
    if request.part == "test" and not found:
        return
    if not found:
        raise BadInput(
            f"There are no images in {path}. Name a data file, or a folder that has a folder of "
            f"images for each class ({listed(IMAGE_SUFFIXES, 10)})."
        )
    root = path if path.is_dir() else path.parent
    ids = [
        os.fsencode(file.relative_to(root).as_posix()).decode(errors="replace") for file in found
    ]
    options = replace(request.options, id_column=request.options.id_column or "file")
    labels = np.array(list(found.values()), object)
    yield images_chunk(str(path), list(found), request, labels=labels, ids=ids, options=options)


def with_listed_images(
    reader: Callable[[Path, ReadRequest], Iterator[RawChunk]], path: Path, request: ReadRequest
) -> Iterator[RawChunk]:
    """A table's chunks; or the images that it lists, if it has nothing else to learn from."""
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
    if not of_images:
        if listing and others and request.columns is None:
            logger.warning(
                f"{path} lists images in {names[listing[0]]!r}. To learn from those in place of "
                f"its other columns, give `ignore_columns={','.join(others)}`."
            )
        yield from chain([first], chunks)
        return
    place, parts, files = listing[0], [first, *chunks], []
    for part in parts:
        for row, text in enumerate(part.texts.get(place, [""] * len(part))):
            files.append(path.parent / text.replace("\\", "/"))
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


def _find(path: Path, request: ReadRequest) -> dict[Path, str]:
    """The images of the part asked for, each with its class, or with "" if it has none."""
    if path.is_file():
        return {} if request.part == "test" else {path: ""}
    folders = {entry.name.lower(): entry for entry in _entries(path) if entry.is_dir()}
    if "train" not in folders or not any(entry.is_dir() for entry in _entries(folders["train"])):
        return {} if request.part == "test" else _by_class(path)  # A class may be named train.
    if request.part == "test" or (request.part == "new" and "test" in folders):
        return _by_class(folders["test"]) if "test" in folders else {}
    if unused := sorted(folders.keys() - {"train", "test", *_UNLABELED}):
        logger.warning("These folders of %s are not used: %s.", path, listed(unused))
    found = _by_class(folders["train"])
    for name in sorted(folders.keys() & set(_UNLABELED)):
        found |= dict.fromkeys(_by_class(folders[name]), "")
    return found


def _by_class(root: Path) -> dict[Path, str]:
    found, others = {}, []
    for file in _files(root, frozenset()):
        top, *below = file.relative_to(root).parts
        if file.suffix.lower() in IMAGE_SUFFIXES and not any(map(_THUMBNAILS.fullmatch, below)):
            found[file] = top if below and top.lower() not in _UNLABELED else ""
        elif file.name.lower() not in ("thumbs.db", "desktop.ini"):
            others.append(file.relative_to(root))
    if others and found:
        logger.warning(
            "Skipped files in %s that are not images, or only thumbnails: %s.",
            root,
            listed(others, 3),
        )
    return found


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in above:  # A link may lead back up.
            yield from _files(entry, above | {folder.resolve()})


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(e for e in folder.iterdir() if not e.name.startswith(_OF_OTHER_PROGRAMS))
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}.") from error
