"""Readers of users' files. A file's first bytes choose its reader, whatever its name."""

import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from ladder.base import BadInput, UserRows, suggest
from ladder.config import IN_MEMORY
from ladder.io._bytes import open_bytes
from ladder.io._chunk import RawChunk, ReadRequest
from ladder.io._delimited import read_delimited
from ladder.io._folders import parquet_parts, read_folder
from ladder.io._frames import frame_chunks, read_frame
from ladder.io._fuel import read_fuel
from ladder.io._images import IMAGE_SUFFIXES, with_listed_images
from ladder.io._numpy_files import read_npy, read_npz
from ladder.io._svmlight import looks_like_svmlight, read_svmlight
from ladder.io._workbook import read_workbook

Reader = Callable[[Path, ReadRequest], Iterator[RawChunk]]

_SVMLIGHT_SUFFIXES = (".svm", ".svmlight", ".libsvm")
_READERS: dict[bytes, Reader] = {
    b"\x93NUMPY": read_npy,
    b"\xd0\xcf\x11\xe0": read_workbook,
    **dict.fromkeys([b"PAR1\x15", b"ARROW1\0", b'{"', b'{ "'], read_frame),
}
_REFUSED = {
    b"%PDF": "a PDF document. Export the table as CSV",
    b"MATLAB": "a MATLAB file. Save it as CSV or .npz",
    b"[{": "one JSON list. Save it as JSON Lines or CSV",
    b"<!DOCTYPE": "a web page. Export the table as CSV",
    b"<html": "a web page. Export the table as CSV",
    b"<?xml": "XML. Save it as .xlsx or CSV",
    **{bytes([0x80, n]): "a pickle, which is never opened. Save it as .npz" for n in (2, 3, 4, 5)},
}


def read_chunks(path: Path | UserRows, request: ReadRequest) -> Iterator[RawChunk]:
    """The examples of a file or folder, in order. A file with no test part yields none for it."""
    if not isinstance(path, Path):
        return iter(()) if request.part == "test" else frame_chunks(path, IN_MEMORY, request)
    reader, options = _reader_for(path), request.options
    if reader in (read_delimited, read_workbook, read_frame):
        return iter(()) if request.part == "test" else with_listed_images(reader, path, request)
    if (
        (options.ignore_columns or options.column_type)
        and request.part == "train"
        and request.labels
    ):
        raise BadInput(f"`ignore_columns` and `column_type` apply to tables, and {path} is none.")
    return reader(path, request)


def _reader_for(path: Path) -> Reader:
    if path.is_dir():
        return read_frame if parquet_parts(path) else read_folder
    if not path.exists():
        nearby = [str(entry) for entry in path.parent.glob("*") if entry.stem[:1] == path.stem[:1]]
        raise BadInput(
            f"There is no file {path}. {suggest(str(path), nearby) if nearby else ''}".strip()
        )
    if not path.is_file():
        raise BadInput(f"{path} is a pipe or a device. Save the data in a file, and name that.")
    with open_bytes(path) as file:
        start = file.read(1 << 16).removeprefix(b"\xef\xbb\xbf")
    suffix = path.suffix.lower()
    if not start:
        raise BadInput(f"{path} is empty. Save or export it again.")
    if start.startswith(b"PK\x03\x04"):
        return _zip_reader(path)
    for magic, reader in _READERS.items():
        if start.lstrip().startswith(magic):
            return reader
    if start[257:262] == b"ustar":
        raise BadInput(f"{path} is an archive. Unpack it, and name the file or folder inside.")
    for magic, what in _REFUSED.items():
        if start.startswith(magic):
            raise BadInput(f"{path} is {what}.")
    if start.startswith(b"\x89HDF") or suffix in (".h5", ".hdf5"):
        return read_fuel
    if suffix in IMAGE_SUFFIXES:
        return read_folder
    if suffix in _SVMLIGHT_SUFFIXES or looks_like_svmlight(start):
        return read_svmlight
    return read_delimited


def _zip_reader(path: Path) -> Reader:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile as error:
        raise BadInput(f"{path} is damaged or cut short ({error}). Copy it again.") from error
    if {"xl/workbook.xml", "xl/workbook.bin", "content.xml"} & set(names):
        return read_workbook
    if all(name.endswith(".npy") for name in names):
        return read_npz
    raise BadInput(
        f"{path} is neither a workbook nor .npz. If it is an archive, unpack it; if it is another "
        "kind of spreadsheet, save it as .xlsx or CSV."
    )
