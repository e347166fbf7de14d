"""The pixels of image files, with their values kept or else refused."""

import io
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from ladder.base import BadInput, logger
from ladder.data import ComputedRows
from ladder.table._table import Array

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".heic", ".heif", ".hif", ".avif", ".webp"),
    *(".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm"),
)
_FORMATS: tuple[str, ...] = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF")
_GREY_MODES = ("1", "L", "LA")
_MAX_PIXELS = 2048 * 2048
_PHOTO_SIDE, _GREY_PHOTO_SIDE = 32, 96
_KEPT_VALUES = 1 << 28
_ORIENTATION_TAG = 274
_BITS_TAG = 258


def pixel_array(files: list[Path], wanted: tuple[int, ...] | None, *, keep: bool) -> Array:
    """Return the pixels of some files, all in the `wanted` shape or else in their own.

    Args:
        keep: Whether to decode them now, if they fit in memory, as training reads each many times.
    """
    shape, full_scale = _settle_shape(files, wanted)

    def read(rows: np.ndarray) -> np.ndarray:
        block = np.empty(
            (len(rows), *shape), np.min_scalar_type(full_scale) if full_scale else "f4"
        )
        for place, row in enumerate(rows):
            block[place] = _pixels(files[row], shape, full_scale)
        return block

    keep = keep and math.prod(shape) * len(files) <= _KEPT_VALUES
    x = read(np.arange(len(files))) if keep else ComputedRows((len(files), *shape), read)
    axes = "batch", "channel", "height", "width"
    return Array(x, axes=axes, full_scale=full_scale)


def are_photos(files: Sequence[Path]) -> bool:
    """Return whether a sample of some files are photos, and not icons or small grey images."""
    for file in files[:: 1 + len(files) // 20]:
        with suppress(BadInput), _opened(file) as image:
            is_grey = image.mode in (*_GREY_MODES, "F") or image.mode.startswith("I")
            if min(image.size) >= (_GREY_PHOTO_SIDE if is_grey else _PHOTO_SIDE):
                return True
    return False


def _bits(image: Any, file: Path) -> int:
    """Return an image's bit depth: 8, 16 or 32.

    An image that Pillow would read only in part, such as one with several pages, raises `BadInput`.
    """
    # A camera's further frames are previews.
    if getattr(image, "n_frames", 1) > 1 and image.format not in ("MPO", "HEIF"):
        raise BadInput(
            f"{file} has {image.n_frames} pages or frames. Save each as a file of its own."
        )
    stored = max(image.tag_v2.get(_BITS_TAG, (8,))) if image.format == "TIFF" else 8
    arguments = image.tile[0][3] if image.tile else ""
    deep_netpbm = image.format == "PPM" and isinstance(arguments[-1], int) and arguments[-1] > 255
    is_deep = stored > 8 or deep_netpbm or (image.format == "PNG" and ";16" in arguments)
    if image.mode == "F" or image.mode.startswith("I"):
        return 32 if image.mode == "F" or stored > 16 else 16
    if is_deep:
        raise BadInput(
            f"{file} has 16 bits or more in each of several channels, which cannot be read whole. "
            "Save the images in grey, in 8 bits, or as an .npz file."
        )
    return 8


def _settle_shape(
    files: list[Path], wanted: tuple[int, ...] | None
) -> tuple[tuple[int, ...], int | None]:
    """The shape to give every image, and the value of white in them if their format fixes it."""
    sizes: Counter[tuple[int, int]] = Counter()
    example: dict[object, Path] = {}
    depths: dict[int, Path] = {}
    colour = False
    for file in files:
        with _opened(file) as image:
            size = image.size[::-1]
            with suppress(Exception):  # `getexif` would decode a PNG with no tag in its header.
                if "exif" in image.info and image.getexif()[_ORIENTATION_TAG] in (5, 6, 7, 8):
                    size = image.size
            depths.setdefault(bits := _bits(image, file), file)
            colour |= bits == 8 and image.mode not in _GREY_MODES
        sizes[size] += 1
        example.setdefault(size, file)
    if len(depths) > 1:
        examples = " and ".join(f"{file} has {bits} bits" for bits, file in sorted(depths.items()))
        raise BadInput(f"{examples}. Save all the images with the same bit depth.")
    full_scale = {8: 255, 16: 65_535}.get(min(depths))
    (usual, _), *unusual = sizes.most_common()
    channels = 3 if colour else 1
    is_awkward = unusual or usual[0] * usual[1] > _MAX_PIXELS
    if wanted is None and is_awkward and are_photos(files):
        wanted = channels, _PHOTO_SIDE, _PHOTO_SIDE
    if wanted is None:
        if is_awkward:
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


def _pixels(file: Path, shape: tuple[int, ...], full_scale: int | None) -> np.ndarray:
    from PIL import Image

    with _opened(file) as opened:
        image = _upright(opened)
        if full_scale != 255:
            image = image.convert("F")
        else:
            image = _on_white(image).convert("RGB" if shape[0] == 3 else "L")
        pixels = np.asarray(image.resize((shape[2], shape[1]), Image.Resampling.BILINEAR))
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def square_of(file: Path, side: int, crop_from: int = 0) -> np.ndarray:
    """Return a photo as a square of RGB bytes, of shape (side, side, 3).

    By default the whole photo is resized. With `crop_from`, its shorter side is scaled to that
    length and the centre is cropped.
    """
    from PIL import Image

    with _opened(file) as opened:
        image = _in_colour(opened, 3 * max(side, crop_from))
        sizes = np.array(image.size)
        resized = sizes * crop_from // sizes.min() if crop_from else np.full(2, side)
        corner = (resized - side) // 2
        box = np.concatenate([corner, corner + side]) * np.tile(sizes / resized, 2)
        box = np.minimum(box, np.tile(sizes, 2)).tolist()
        return np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, tuple(box)))


def jpeg_of(file: Path, most_pixels: int) -> bytes:
    """Return a picture as a JPEG for a browser, with no side longer than `most_pixels`."""
    with _opened(file) as opened:
        (image := _in_colour(opened, most_pixels)).thumbnail((most_pixels, most_pixels))
        image.info.clear()
        image.save(out := io.BytesIO(), "JPEG", quality=88)
    return out.getvalue()


def _in_colour(opened: Any, least_pixels: int) -> Any:
    from PIL import Image

    is_deep = opened.mode == "F" or opened.mode.startswith("I")
    # A large JPEG decodes many times faster at a fraction of its size.
    opened.draft(None, (least_pixels, least_pixels))
    image = _upright(opened)
    if is_deep:
        values = np.nan_to_num(np.asarray(image, np.float32))
        stretched = (values - values.min()) * 255 / (np.ptp(values) or 1)
        image = Image.fromarray(stretched.astype(np.uint8))
    return _on_white(image).convert("RGB")


def _upright(image: Any) -> Any:
    from PIL import ImageOps

    image.load()
    with suppress(Exception):  # Pillow turns the pixels first, and may then trip over a bad tag.
        ImageOps.exif_transpose(image, in_place=True)
    return image


def _on_white(image: Any) -> Any:
    from PIL import Image

    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    try:
        from PIL import Image
    except ImportError:
        raise BadInput("Reading images needs Pillow: pip install pillow.") from None
    formats = _FORMATS
    with suppress(ImportError):
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats += ("HEIF",)
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=formats) as image:
            yield image
    except BadInput:
        raise
    except Exception as error:  # Each decoder has errors of its own.
        raise BadInput(
            f"{file} cannot be read as an image ({error}). Replace or remove it. HEIC photos "
            "need pip install pillow-heif."
        ) from error
