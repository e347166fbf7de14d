"""Image files, alone or in folders named by class."""

import os
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ladder.base import BadInput, listed, logger
from ladder.data import ComputedRows
from ladder.io._chunk import RawChunk, ReadRequest

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm")

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_UNLABELED = ("unlabeled", "unlabelled")
_GREY_MODES = ("1", "L", "LA")
_MAX_PIXELS = 2048 * 2048
_KEPT_VALUES = 1 << 28
_ORIENTATION_TAG = 274


def read_images(path: Path, request: ReadRequest) -> Iterator[RawChunk]:
    found = _find(path, request)
    if request.part == "test" and not found:
        return
    if not found:
        raise BadInput(
            f"There are no images in {path}. Name a data file, or a folder that has a folder of "
            f"images for each class ({listed(IMAGE_SUFFIXES, 10)})."
        )
    files = list(found)
    shape, full_scale = _settle_shape(files, request.shape or request.options.input_shape)

    def read(rows: np.ndarray) -> np.ndarray:
        block = np.empty((len(rows), *shape), np.min_scalar_type(full_scale))
        for place, row in enumerate(rows):
            block[place] = _pixels(files[row], shape, full_scale)
        return block

    # Decoding is slow, and training reads each image many times.
    keep = request.part != "new" and len(files) * np.prod(shape) <= _KEPT_VALUES
    root = path if path.is_dir() else path.parent
    yield RawChunk(
        str(path),
        read(np.arange(len(files))) if keep else ComputedRows((len(files), *shape), read),
        labels=np.array(list(found.values()), object),
        ids=[os.fsencode(f.relative_to(root).as_posix()).decode(errors="replace") for f in files],
        axes=("batch", "channel", "height", "width"),
        options=replace(request.options, id_column=request.options.id_column or "file"),
        full_scale=full_scale,
    )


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
        if file.suffix.lower() in IMAGE_SUFFIXES:
            found[file] = top if below and top.lower() not in _UNLABELED else ""
        elif file.name.lower() not in ("thumbs.db", "desktop.ini"):
            others.append(file.relative_to(root))
    if others and found:
        logger.warning("Skipped files in %s that are not images: %s.", root, listed(others, 3))
    return found


def _files(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    for entry in _entries(folder):
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in above:  # A link may lead back up.
            yield from _files(entry, above | {folder.resolve()})


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(e for e in folder.iterdir() if not e.name.startswith((".", "__MACOSX")))
    except OSError as error:
        raise BadInput(f"Cannot read {folder}: {error.strerror}.") from error


def _settle_shape(files: list[Path], wanted: tuple[int, ...] | None) -> tuple[tuple[int, ...], int]:
    """The shape to give every image, and the value of white in them."""
    sizes: Counter[tuple[int, int]] = Counter()
    example: dict[object, Path] = {}
    colour = False
    for file in files:
        with _opened(file) as image:
            # Asking a PNG for its orientation decodes it, unless the header had one.
            tagged = "exif" in image.info and image.getexif().get(_ORIENTATION_TAG, 1) > 4
            size = image.size if tagged else image.size[::-1]
            if image.mode == "F":
                raise BadInput(f"{file} has floating-point pixels. Save such data in an .npz file.")
            deep = image.mode.startswith("I")
            colour |= not deep and image.mode not in _GREY_MODES
        sizes[size] += 1
        example.setdefault(size, file)
        example.setdefault(deep, file)
    if True in example and False in example:
        raise BadInput(f"{example[True]} has 16 bits, but {example[False]} has 8. Save all alike.")
    full_scale = 65_535 if True in example else 255
    (usual, _), *unusual = sizes.most_common()
    channels = 3 if colour else 1
    if wanted is None:
        if unusual or usual[0] * usual[1] > _MAX_PIXELS:
            odd = f", but {example[unusual[0][0]]} is {unusual[0][0]}" if unusual else ", too large"
            raise BadInput(
                f"The height and width of {example[usual]} are {usual}{odd}. Give a size to "
                f"resize all to, as in `input_shape={channels},64,64`."
            )
        return (channels, *usual), full_scale
    if len(wanted) != 3 or wanted[0] not in (1, 3):
        raise BadInput(
            f"{files[0]} is an image, which needs an input shape of 1 or 3 channels, height and "
            f"width, not {wanted}."
        )
    if resized := len(files) - sizes[wanted[1], wanted[2]]:
        logger.info("Resizing %d images to height %d and width %d.", resized, *wanted[1:])
    if colour and wanted[0] == 1:
        logger.info("Turning colour images grey.")
    return wanted, full_scale


def _pixels(file: Path, shape: tuple[int, ...], full_scale: int) -> np.ndarray:
    from PIL import Image, ImageOps

    with _opened(file) as opened:
        image = ImageOps.exif_transpose(opened)
        if full_scale > 255:
            image = image.convert("F")
        else:
            if image.has_transparency_data:
                white = Image.new("RGBA", image.size, "white")
                image = Image.alpha_composite(white, image.convert("RGBA"))
            image = image.convert("RGB" if shape[0] == 3 else "L")
        pixels = np.asarray(image.resize((shape[2], shape[1]), Image.Resampling.BILINEAR))
    return np.atleast_3d(pixels).transpose(2, 0, 1)


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        from PIL import Image
    except ImportError:
        raise BadInput("Reading images needs Pillow: pip install pillow.") from None
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            yield image
    except BadInput:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise BadInput(
            f"{file} cannot be read as an image ({error}). Replace or remove it."
        ) from error
