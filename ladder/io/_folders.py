"""Folders that hold a file for each example, in a folder for each class."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.io._bytes import open_text
from ladder.io._cells import cell_text
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._images import IMAGE_SUFFIXES
from ladder.io._pixels import images_chunk

TEXT_SUFFIXES = (".txt", ".md")
_FILES_IN_A_CHUNK, _MOST_LETTERS = 2000, 100_000
_UNLABELED = ("unlabeled", "unlabelled")
_OF_OTHER_PROGRAMS = re.compile(
    r"[.]|__MACOSX|__pycache__|@eaDir|@__thumb|[$]RECYCLE|#recycle|System Volume Information"
)
_SPLIT = re.compile(
    r"(?:\w+[_ -])?(train|test|val|dev|eval)(?:ing|id|idation|uation)?[_ -]?(?:set|data|images)?\d*"
)
#: Within a class's folder.
_THUMBNAILS = re.compile(r"_?(thumb(nail)?s|cache)|folder\.jpg|albumart.*\.jpg", re.I)


def read_folder(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    """Images, or texts if the folder has no images. `path` may also be a single image."""
    files = _files(path, frozenset()) if path.is_dir() else [path]
    of_images = any(file.suffix.lower() in IMAGE_SUFFIXES for file in files)
    found = _find(path, request, IMAGE_SUFFIXES if of_images else TEXT_SUFFIXES)
    if request.part == "test" and not found:
        return
    if not found:
        raise BadInput(
            f"There are no images in {path}. Name a data file, or a folder that has a folder of "
            f"images or texts for each class ({listed(IMAGE_SUFFIXES + TEXT_SUFFIXES, 20)})."
        )
    root, files = path if path.is_dir() else path.parent, list(found)
    ids = [
        os.fsencode(file.relative_to(root).as_posix()).decode(errors="replace") for file in files
    ]
    options = replace(request.options, id_column=request.options.id_column or "file")
    labels = np.array(list(found.values()), object)
    if of_images and not request.by_network(files):
        yield images_chunk(str(path), files, request, labels=labels, ids=ids, options=options)
        return
    kind = "image" if of_images else "text"
    name = request.columns[0] if len(request.columns or ()) == 1 and request.columns else kind
    for start in range(0, len(files), _FILES_IN_A_CHUNK):
        part = slice(start, start + _FILES_IN_A_CHUNK)
        cells = [str(f.absolute()) if of_images else _text(f, request) for f in files[part]]
        yield RawChunk(
            str(path),
            np.full((len(cells), 1), np.nan),
            labels[part],
            ids[part],
            names=(name,),
            texts={0: np.array(cells, object)},
            types={name: kind},
            first_index=start,
            options=options,
        )


def parquet_parts(folder: Path) -> list[Path]:
    """In the order of their numbers. A folder with images is one of images."""
    files = list(_files(folder, frozenset()))
    parts = [file for file in files if file.suffix.lower() in (".parquet", ".parq", ".pq")]
    if any(file.suffix.lower() in IMAGE_SUFFIXES for file in files):
        return []
    if len({found[1] for f in parts if (found := _SPLIT.match(str(f.relative_to(folder))))}) > 1:
        raise BadInput(f"{folder} holds several splits. Name the file or folder of one.")
    return sorted(parts, key=lambda file: (file.parent.parts, len(file.name), file.name))


def _text(file: Path, request: ReadRequest) -> str:
    try:
        with open_text(file, request.options.encoding) as text:
            return cell_text(text.read(_MOST_LETTERS))
    except BadInput as error:
        logger.warning(f"{error} It is taken as blank.")
        return ""


def _find(path: Path, request: ReadRequest, suffixes: tuple[str, ...]) -> dict[Path, str]:
    """The files of the part asked for, each with its class, or with "" if it has none."""
    if path.is_file():
        return {} if request.part == "test" else {path: ""}
    folders = {entry.name.lower(): entry for entry in _entries(path) if entry.is_dir()}
    splits = {name: match[1] for name in folders if (match := _SPLIT.fullmatch(name))}
    train, test = ([folders[n] for n in splits if splits[n] == part] for part in ("train", "test"))
    others = folders.keys() - {*splits, *_UNLABELED}
    has_classes = any(entry.is_dir() for folder in train for entry in _entries(folder))
    signs = has_classes, len(splits) > 1, not others
    # One sign is too few, as a class may be named train or valid.
    if sum(signs) < 2 and not (has_classes and "train" in splits):
        return {} if request.part == "test" else _by_class(path, suffixes)
    is_test = request.part == "test" or (request.part == "new" and test)
    parts = (_by_class(folder, suffixes) for folder in (test if is_test else train))
    found = {file: label for part in parts for file, label in part.items()}
    if is_test:
        return found
    if unused := sorted(n for n in folders.keys() - _UNLABELED if folders[n] not in train + test):
        logger.warning("These folders of %s are not used: %s.", path, listed(unused))
    for name in sorted(folders.keys() & set(_UNLABELED)):
        found |= dict.fromkeys(_by_class(folders[name], suffixes), "")
    return found


def _by_class(root: Path, suffixes: tuple[str, ...]) -> dict[Path, str]:
    found, others = {}, []
    for file in _files(root, frozenset()):
        top, *below = file.relative_to(root).parts
        if file.suffix.lower() in suffixes and not any(map(_THUMBNAILS.fullmatch, below)):
            found[file] = top if below and top.lower() not in _UNLABELED else ""
        elif file.name.lower() not in ("thumbs.db", "desktop.ini"):
            others.append(file.relative_to(root))
    if others and found:
        kind = "texts" if suffixes == TEXT_SUFFIXES else "images, or only thumbnails"
        logger.warning(f"Skipped files in {root} that are not {kind}: {listed(others, 3)}.")
    return found


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        # A link may lead back up, and a run may be kept among its data.
        elif entry.resolve() not in above and not (entry / "preprocessor.h5").exists():
            yield from _files(entry, above | {folder.resolve()})


def _entries(folder: Path) -> list[Path]:
    try:
        names = sorted(entry.name for entry in folder.iterdir())  # Windows' paths ignore case.
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}.") from error
    return [folder / name for name in names if not _OF_OTHER_PROGRAMS.match(name)]
