"""The built-in data sets, and where their files are kept."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ladder.base import BadInput, suggest
from ladder.columns import BuiltInImageFeaturizer, Layout, array_type
from ladder.data import FuelFile, frozen_generator
from ladder.datasets._dataset import Dataset
from ladder.datasets._preprocessor import Preprocessor
from ladder.schema import Field, Role, Schema
from ladder.tasks import Classification

NAMED_SHAPES: dict[str, tuple[tuple[int, ...], int]] = {
    "mnist": ((1, 28, 28), 10),
    "fashion-mnist": ((1, 28, 28), 10),
    "cifar10": ((3, 32, 32), 10),
    "digits": ((1, 8, 8), 10),
}

CLASS_NAMES = {
    "fashion-mnist": (
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ),
    "cifar10": (
        *("airplane", "automobile", "bird", "cat", "deer"),
        *("dog", "frog", "horse", "ship", "truck"),
    ),
}

_DIGITS_TEST_ROWS = (39, 40, 39, 41, 40, 40, 40, 40, 38, 40)  # 22% of each class, 397 in all.


@dataclass(frozen=True)
class NamedData:
    """Images as float32 (N, C, H, W) in 0-1, and their class numbers as int32 (N,).

    `full_scale` is the published value of a pixel that is 1 here.
    """

    train_x: np.ndarray
    train_y: np.ndarray
    test_x: np.ndarray
    test_y: np.ndarray
    classes: tuple[str | int, ...]
    full_scale: int = 255

    def dataset(self) -> Dataset:
        kind = array_type(Layout(self.train_x.shape[1:]), [])
        field = Field("features", Role.FEATURE, "the data set holds them", kind)
        schema = Schema((field,), Classification(self.classes, numbered=True))
        featurizer = BuiltInImageFeaturizer(np.array(self.full_scale, np.float32))
        preprocessor = Preprocessor(schema, featurizer)
        return Dataset(self.train_x, self.train_y, preprocessor, (self.test_x, self.test_y))


def data_folder() -> Path:
    """Where prepared data sets are written."""
    return Path(os.environ.get("LADDER_DATA_PATH") or "data").expanduser()


def find_named(name: str) -> Path:
    """The file of a prepared data set."""
    fuel_folders = os.environ.get("FUEL_DATA_PATH", "").split(os.pathsep)
    folders = [data_folder(), *(Path(folder).expanduser() for folder in fuel_folders if folder)]
    for folder in folders:
        if (path := folder / f"{name}.hdf5").is_file():
            return path
    raise BadInput(
        f"There is no {name}.hdf5 in {' or '.join(map(str, folders))}. Run `ladder data prepare "
        f"{name}`, or set LADDER_DATA_PATH to the folder that holds it."
    )


def load_named(name: str) -> NamedData:
    """Read a built-in data set into memory."""
    if name not in NAMED_SHAPES:
        raise BadInput(f"There is no data set named {name!r}. {suggest(name, NAMED_SHAPES)}")
    if name == "digits":
        return _load_digits()
    path = find_named(name)
    try:
        train, test = _read_split(path, name, "train"), _read_split(path, name, "test")
    except BadInput as error:
        raise BadInput(f"{error} `ladder data prepare {name}` builds it afresh.") from error
    return NamedData(*train, *test, CLASS_NAMES.get(name, tuple(range(10))))


def _read_split(path: Path, name: str, split: str) -> tuple[np.ndarray, np.ndarray]:
    with FuelFile(path) as file:
        sources = file.select([split], ["features", "targets"])
        x, y = sources["features"].whole(), sources["targets"].whole()
    shape, num_classes = NAMED_SHAPES[name]
    if x.shape[1:] != shape or not len(x) or x.dtype.kind not in "iuf":
        raise BadInput(f"The {split} images in {path} are {x.dtype} {x.shape}, not (N, *{shape}).")
    if y.size != len(x) or not np.isin(y, np.arange(num_classes)).all():
        raise BadInput(f"The {split} targets in {path} are not classes 0 to {num_classes - 1}.")
    lowest, highest = x.min(), x.max()
    if not 0 <= lowest <= highest <= 255:
        raise BadInput(f"The {split} pixels in {path} span {lowest} to {highest}, not 0 to 255.")
    pixels = x.astype(np.float32, copy=False)
    if x.dtype.kind != "f" or highest > 1:  # Fuel's converter has divided its floats already.
        pixels /= np.float32(255)
    return pixels, y.reshape(-1).astype(np.int32)


def _load_digits() -> NamedData:
    from sklearn.datasets import load_digits

    x, y = load_digits(return_X_y=True)
    x, y = (x / 16).astype(np.float32).reshape(-1, 1, 8, 8), y.astype(np.int32)
    order = frozen_generator(0).permutation(len(y))
    is_test = np.zeros(len(y), bool)
    for digit, count in enumerate(_DIGITS_TEST_ROWS):
        is_test[order[y[order] == digit][:count]] = True
    return NamedData(x[~is_test], y[~is_test], x[is_test], y[is_test], tuple(range(10)), 16)


def named_shape(dataset: str) -> tuple[tuple[int, ...], int]:
    """A built-in data set's input shape and number of classes."""
    if dataset not in NAMED_SHAPES:
        raise BadInput(
            f"`dataset`: there is no data set {dataset!r}. {suggest(dataset, NAMED_SHAPES)} "
            "Your own file goes in `data`."
        )
    return NAMED_SHAPES[dataset]
