"""Transformers: streams that change each batch of another stream, and so resume as it does."""

from abc import abstractmethod
from collections import abc
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ladder.base import BadInput, suggest, whole_number
from ladder.data._datasets import Batch, digest_of, fingerprint_rows
from ladder.data._schemes import frozen_generator
from ladder.data._streams import Stream

Sources = str | Sequence[str]


class Transformer(Stream):
    """Changes whole batches. Subclasses define `transform_batch`."""

    def __init__(self, stream: Stream) -> None:
        if not isinstance(stream, Stream):
            raise BadInput(
                f"{type(self).__name__} takes a stream, not a {type(stream).__name__}. "
                "Wrap a data set as DataStream(dataset, scheme)."
            )
        self.stream = stream

    @abstractmethod
    def transform_batch(self, batch: Batch, epoch: int, index: int) -> Batch:
        """Return a new batch. Any randomness must come from a seed, `epoch` and `index` alone."""

    def num_batches(self, epoch: int) -> int:
        return self.stream.num_batches(epoch)

    def get_batch(self, epoch: int, index: int) -> Batch:
        return self.transform_batch(self.stream.get_batch(epoch, index), epoch, index)

    def describe(self) -> str:
        """The settings that decide the batches. By default, a digest of the first stands in."""
        first = sorted(self.get_batch(0, 0).items())
        return digest_of([(name, fingerprint_rows(np.atleast_1d(rows))) for name, rows in first])

    def fingerprint(self) -> str:
        return digest_of(self.stream.fingerprint(), type(self).__name__, self.describe())


class Mapping(Transformer):
    """Applies a function from batch to batch. With `add_sources`, its result joins the batch."""

    def __init__(
        self, stream: Stream, function: Callable[[Batch], Batch], *, add_sources: bool = False
    ) -> None:
        super().__init__(stream)
        self._function = function
        self._add_sources = add_sources

    def transform_batch(self, batch: Batch, epoch: int, index: int) -> Batch:
        result = self._function(dict(batch))
        if not isinstance(result, abc.Mapping):
            raise BadInput(f"Mapping's function must return a dict, not {type(result).__name__}.")
        return {**batch, **result} if self._add_sources else dict(result)


class SourcewiseTransformer(Transformer):
    """Changes each of `which_sources`, by default all. Subclasses define `transform_source`."""

    def __init__(self, stream: Stream, *, which_sources: Sources | None = None) -> None:
        super().__init__(stream)
        self.which_sources = None if which_sources is None else _names(which_sources)

    @abstractmethod
    def transform_source(self, rows: np.ndarray, epoch: int, index: int) -> np.ndarray:
        """Return the new rows of one source in one batch."""

    def transform_batch(self, batch: Batch, epoch: int, index: int) -> Batch:
        chosen = _present(batch if self.which_sources is None else self.which_sources, batch)
        return batch | {name: self.transform_source(batch[name], epoch, index) for name in chosen}


class Flatten(SourcewiseTransformer):
    """Makes each row a vector. A source with one number in each row stays as it is."""

    def transform_source(self, rows: np.ndarray, epoch: int, index: int) -> np.ndarray:
        return rows.reshape(len(rows), -1) if rows.ndim > 2 else rows

    def describe(self) -> str:
        return f"{self.which_sources}"


class ScaleAndShift(SourcewiseTransformer):
    """Computes `rows * scale + shift`, as float32 unless the rows need float64."""

    def __init__(
        self,
        stream: Stream,
        scale: ArrayLike,
        shift: ArrayLike = 0,
        *,
        which_sources: Sources | None = None,
    ) -> None:
        super().__init__(stream, which_sources=which_sources)
        self._scale, self._shift = np.asarray(scale, np.float64), np.asarray(shift, np.float64)

    def transform_source(self, rows: np.ndarray, epoch: int, index: int) -> np.ndarray:
        dtype = np.promote_types(rows.dtype, np.float32)
        return rows * self._scale.astype(dtype) + self._shift.astype(dtype)

    def describe(self) -> str:
        return f"{self.which_sources} {self._scale.tolist()} {self._shift.tolist()}"


class Cast(SourcewiseTransformer):
    """Changes the type. A value that an integer type cannot hold is an error, not a wrap-around."""

    def __init__(
        self, stream: Stream, dtype: DTypeLike, *, which_sources: Sources | None = None
    ) -> None:
        super().__init__(stream, which_sources=which_sources)
        self._dtype = np.dtype(dtype)

    def transform_source(self, rows: np.ndarray, epoch: int, index: int) -> np.ndarray:
        if self._dtype.kind in "iu" and rows.size and not np.can_cast(rows.dtype, self._dtype):
            limits, lowest, highest = (
                np.iinfo(self._dtype.name),
                rows.min().item(),
                rows.max().item(),
            )
            if not limits.min <= lowest <= highest <= limits.max:
                raise BadInput(f"{self._dtype} cannot hold values from {lowest} to {highest}.")
        return rows.astype(self._dtype, copy=False)

    def describe(self) -> str:
        return f"{self.which_sources} {self._dtype}"


class RandomFixedSizeCrop(SourcewiseTransformer):
    """Cuts a random window of (height, width) from each (channels, height, width) image.

    Images may differ in size. Sources of equal size, such as images and masks, get equal windows.
    """

    def __init__(
        self,
        stream: Stream,
        window_shape: tuple[int, int],
        seed: int = 0,
        *,
        which_sources: Sources | None = None,
    ) -> None:
        super().__init__(stream, which_sources=which_sources)
        if np.shape(window_shape) != (2,):
            raise BadInput(f"window_shape must be (height, width), not {window_shape!r}.")
        self._window = tuple(whole_number("A size in window_shape", n, 1) for n in window_shape)
        self._seed = whole_number("seed", seed, 0)

    def transform_source(self, rows: np.ndarray, epoch: int, index: int) -> np.ndarray:
        height, width = self._window
        corners = frozen_generator(self._seed, epoch, index).random_sample((len(rows), 2))
        windows = []
        for image, corner in zip(rows, corners, strict=True):
            if image.ndim != 3 or image.shape[1] < height or image.shape[2] < width:
                raise BadInput(
                    f"Cannot cut a window of {self._window} from an example of shape "
                    f"{image.shape}. Name sources of large enough (channels, height, width) "
                    "images in which_sources."
                )
            top, left = (corner * (np.subtract(image.shape[1:], self._window) + 1)).astype(int)
            windows.append(image[:, top : top + height, left : left + width])
        return np.stack(windows)

    def describe(self) -> str:
        return f"{self.which_sources} {self._window} seed={self._seed}"


class Padding(Transformer):
    """Pads sequences at their end, and adds `<source>_mask`: float32, 1 at each real step.

    Args:
        which_sources: The sources to pad. By default, those whose rows differ in length.
        multiple: A batch's length is rounded up to a multiple of this, because each new shape
            compiles the step again.
        value: What the padding holds.
    """

    def __init__(
        self,
        stream: Stream,
        *,
        which_sources: Sources | None = None,
        multiple: int = 16,
        value: float = 0,
    ) -> None:
        super().__init__(stream)
        self._sources = None if which_sources is None else _names(which_sources)
        self._multiple = whole_number("multiple", multiple, 1)
        self._value = value

    def transform_batch(self, batch: Batch, epoch: int, index: int) -> Batch:
        ragged = [
            name
            for name, rows in batch.items()
            if getattr(rows, "dtype", object) == np.dtype(object)
        ]
        if not (chosen := _present(self._sources or ragged, batch)):
            raise BadInput("No source has rows of different lengths; name one in which_sources.")
        padded = dict(batch)
        for name in chosen:
            if f"{name}_mask" in batch:
                raise BadInput(f"The batch has a source {name}_mask already. Rename it.")
            padded[name], padded[f"{name}_mask"] = self._pad(name, batch[name])
        return padded

    def describe(self) -> str:
        return f"{self._sources} {self._multiple} {self._value}"

    def _pad(self, name: str, rows: Sequence[ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
        sequences = [np.asarray(row) for row in rows]
        # An empty list has no type or step shape of its own.
        filled = [sequence for sequence in sequences if sequence.size] or sequences
        if not all(s.ndim for s in sequences) or len({s.shape[1:] for s in filled}) > 1:
            raise BadInput(f"The rows of {name!r} must be sequences that differ only in length.")
        lengths = np.array([len(sequence) for sequence in sequences])
        steps = max(1, -(-lengths.max() // self._multiple)) * self._multiple
        mask = np.arange(steps) < lengths[:, None]
        values = np.concatenate(filled)
        padded = np.full((*mask.shape, *values.shape[1:]), self._value, values.dtype)
        padded[mask] = values
        return padded, mask.astype(np.float32)


class _Relabeling(Transformer):
    """Changes no values, so the device can still keep whole arrays and index them."""

    def arrays(self) -> abc.Mapping[str, np.ndarray] | None:
        arrays = self.stream.arrays()
        return None if arrays is None else self.transform_batch(dict(arrays), 0, 0)

    def get_rows(self, epoch: int, index: int) -> abc.Mapping[str, np.ndarray]:
        return self.transform_batch(dict(self.stream.get_rows(epoch, index)), epoch, index)


class Rename(_Relabeling):
    """Gives sources new names, from a dict of old name to new."""

    def __init__(self, stream: Stream, names: abc.Mapping[str, str]) -> None:
        super().__init__(stream)
        self._names = dict(names)

    def transform_batch(self, batch: Batch, epoch: int, index: int) -> Batch:
        _present(self._names, batch)
        renamed = {self._names.get(name, name): rows for name, rows in batch.items()}
        if len(renamed) < len(batch):
            raise BadInput(f"Renaming by {self._names} gives two of {list(batch)} the same name.")
        return renamed

    def describe(self) -> str:
        return f"{sorted(self._names.items())}"


class FilterSources(_Relabeling):
    """Keeps only the given sources."""

    def __init__(self, stream: Stream, sources: Sources) -> None:
        super().__init__(stream)
        self._sources = _names(sources)

    def transform_batch(self, batch: Batch, epoch: int, index: int) -> Batch:
        return {name: batch[name] for name in _present(self._sources, batch)}

    def describe(self) -> str:
        return f"{self._sources}"


def _names(sources: Sources) -> tuple[str, ...]:
    return (sources,) if isinstance(sources, str) else tuple(sources)


def _present(names: abc.Iterable[str], batch: Batch) -> list[str]:
    for name in names:
        if name not in batch:
            raise BadInput(f"The stream has no source {name!r}. {suggest(name, batch)}")
    return list(names)
