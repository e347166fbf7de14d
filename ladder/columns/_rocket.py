"""Features of a series that need no label: how often each of many fixed filters exceeds a level.

The transform is MiniRocket's (Dempster et al. 2021), on the series and, as in MultiRocket (Tan et
al. 2022), on its differences. Its principal components among all the series are the features.
"""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Self

import numpy as np

from ladder.base import BadInput, Leaf
from ladder.columns._contents import Content

_TAPS = 9
#: Every way of giving three taps the weight 2, and the other six -1.
_FILTERS = np.array(
    [
        [3.0 * (tap in high) - 1 for tap in range(_TAPS)]
        for high in itertools.combinations(range(_TAPS), 3)
    ],
    np.float32,
)
_DILATIONS, _LEVELS, _COMPONENTS = 10, 4, 128
#: A longer series is read in windows of so many steps, whose counts are added up.
_WINDOW, _STEPS_A_BATCH = 1024, 2048
_SERIES_FOR_LEVELS, _SERIES_FOR_AXES, _SERIES_AT_ONCE = 32, 1000, 64
_GOLDEN_RATIO = (5**0.5 + 1) / 2


_unset = partial(np.zeros, 0)


@dataclass(frozen=True, eq=False, kw_only=True)
class Rocket(Content):
    """Gives a vector for each cell that stands for a series.

    Attributes:
        centres: The mean of each channel, and `spreads` its standard deviation.
        dilations: The gap between a filter's taps, for each bank of filters.
        mixes: For each bank and filter, the weight of each channel and of each one's differences.
        levels: For each bank and filter, the values that its output is compared with.
        axes: The principal axes of the shares of steps above the levels, less their `usual` values.
        unit: The factor on the components.
    """

    centres: np.ndarray = field(default_factory=_unset)
    spreads: np.ndarray = field(default_factory=_unset)
    dilations: np.ndarray = field(default_factory=_unset)
    mixes: np.ndarray = field(default_factory=_unset)
    levels: np.ndarray = field(default_factory=_unset)
    usual: np.ndarray = field(default_factory=_unset)
    axes: np.ndarray = field(default_factory=_unset)
    unit: float = 1.0

    @abstractmethod
    def series(self, cell: str) -> np.ndarray | None:
        """Return a cell's values as (channels, steps), or None if it has none."""

    def for_cells(self, cells: Sequence[str]) -> Self:
        """Return a copy whose filters, levels and axes are fitted to these training cells."""
        from sklearn.utils.extmath import randomized_svd

        rng = np.random.RandomState(0)
        drawn = (self.series(cells[row]) for row in rng.permutation(len(cells))[:_SERIES_FOR_AXES])
        # A long series gives only its start, so that the sample's memory is bounded.
        sample = [series[:, : 4 * _WINDOW].copy() for series in drawn if series is not None]
        if len(sample) < 8:
            raise BadInput(f"The column {self.column!r} has fewer than 8 series. Add more.")
        steps = np.hstack(sample)
        centres = _known_mean(steps)
        longest = max(min(np.median([s.shape[1] for s in sample]), _WINDOW) / (_TAPS - 1), 1)
        dilations = np.tile(np.geomspace(1, longest, _DILATIONS).astype(np.int32), 2)
        rocket = replace(
            self,
            centres=centres,
            spreads=np.sqrt(_known_mean(np.square(steps - centres))),
            dilations=dilations,
            mixes=_random_mixes(len(steps), rng),
        )
        rocket = replace(rocket, levels=rocket._levels_for(sample[:_SERIES_FOR_LEVELS]))
        shares = rocket._shares(sample)
        usual, deviations = shares.mean(axis=0), shares.std(axis=0) + 1e-3
        # With as many components as series, the series could be reconstructed from the model.
        count = min(_COMPONENTS, len(sample) // 4)
        _, strengths, axes = randomized_svd((shares - usual) / deviations, count, random_state=0)
        axes = axes.T / deviations[:, None]
        # The components' variances add up to 1.
        unit = float(np.sqrt(len(sample) / (np.square(strengths).sum() + 1e-12)))
        return replace(rocket, usual=usual, axes=axes.astype(np.float16), unit=unit)

    def vectors(self, cells: Sequence[str]) -> np.ndarray:
        parts = []
        for start in range(0, len(cells), _SERIES_AT_ONCE):
            read = list(map(self.series, cells[start : start + _SERIES_AT_ONCE]))
            blank = np.zeros((len(self.centres), 1))
            parts.append(self.features([blank if series is None else series for series in read]))
            parts[-1][[series is None for series in read]] = np.nan
        return np.concatenate(parts) if parts else np.zeros((0, len(self.mean)))

    def features(self, sample: Sequence[np.ndarray]) -> np.ndarray:
        """Return the vectors of some series."""
        return (self._shares(sample) - self.usual) @ self.axes.astype(np.float32) * self.unit

    def _levels_for(self, sample: Sequence[np.ndarray]) -> np.ndarray:
        """Return quantiles of each filter's outputs, at shares that are spread evenly."""
        outputs = []
        for _, x, is_real in self._batches([series[:, : _WINDOW // 4] for series in sample]):
            banks = np.asarray(_compiled()[0](x, self.dilations, self.mixes))
            outputs.append(banks.transpose(0, 2, 1, 3)[:, :, is_real])
        ordered = np.sort(np.concatenate(outputs, axis=-1))
        count = ordered.shape[0] * ordered.shape[1] * _LEVELS
        shares = (np.arange(1, count + 1) * _GOLDEN_RATIO % 1).reshape(*ordered.shape[:2], _LEVELS)
        levels = np.take_along_axis(ordered, (shares * ordered.shape[2]).astype(int), axis=-1)
        # An output that equals its level would be decided by rounding.
        return levels + np.float32(1e-3)

    def _shares(self, sample: Sequence[np.ndarray]) -> np.ndarray:
        """Return for each series the share of its steps at which each level is exceeded."""
        counts = np.zeros((len(sample), self.levels.size), np.float32)
        for owners, x, is_real in self._batches(sample):
            above = _compiled()[1](x, is_real, self.dilations, self.mixes, self.levels)
            np.add.at(counts, owners, np.asarray(above)[: len(owners)])
        return counts / np.array([[series.shape[1]] for series in sample], np.float32)

    def _batches(
        self, sample: Sequence[np.ndarray]
    ) -> Iterator[tuple[Sequence[int], np.ndarray, np.ndarray]]:
        """Yield windows in a few fixed shapes: whose each is, its values, and its real steps."""
        by_length: dict[int, list[tuple[int, np.ndarray]]] = {}
        for owner, series in enumerate(sample):
            scaled = np.nan_to_num((series - self.centres) / (self.spreads + 1e-12)).clip(-1e3, 1e3)
            both = np.vstack([scaled, np.diff(scaled, prepend=scaled[:, :1])])
            for start in range(0, both.shape[1], _WINDOW):
                window = both[:, start : start + _WINDOW]
                length = max(32, 1 << (window.shape[1] - 1).bit_length())
                by_length.setdefault(length, []).append((owner, window))
        for length, windows in by_length.items():
            for start in range(0, len(windows), size := _STEPS_A_BATCH // length):
                owners, batch = zip(*windows[start : start + size], strict=True)
                x = np.zeros((size, self.mixes.shape[2], length), np.float32)
                is_real = np.zeros((size, length), bool)
                for place, window in enumerate(batch):
                    x[place, :, : window.shape[1]], is_real[place, : window.shape[1]] = window, True
                yield list(owners), x, is_real


def z_scores(x: np.ndarray) -> np.ndarray:
    """Return some rows, if there are any, with each column at a mean of 0 and a spread of 1."""
    return (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9) if len(x) else x


def _known_mean(steps: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(steps)
    total = np.where(is_known, steps, 0).sum(axis=1, keepdims=True)
    return total / is_known.sum(axis=1, keepdims=True).clip(1)


def _random_mixes(channels: int, rng: np.random.RandomState) -> np.ndarray:
    """Each filter adds up a few channels. Half of the banks take their differences."""
    shape = 2, _DILATIONS, len(_FILTERS)
    counts = np.exp2(rng.uniform(0, np.log2(min(channels, _TAPS) + 1), (*shape, 1))).astype(int)
    is_taken = np.argsort(rng.rand(*shape, channels), axis=-1) < counts
    mixes = np.zeros((*shape, 2 * channels), np.float32)
    mixes[0, ..., :channels], mixes[1, ..., channels:] = is_taken
    return mixes.reshape(-1, len(_FILTERS), 2 * channels)


@cache
def _compiled() -> tuple[Leaf, Leaf]:
    """Return functions that give the filters' outputs, and how often those exceed their levels."""
    import jax
    import jax.numpy as jnp

    def bank(x: jax.Array, dilation: jax.Array, mix: jax.Array) -> jax.Array:
        steps = jnp.arange(x.shape[2]) + dilation * (jnp.arange(_TAPS)[:, None] - _TAPS // 2)
        is_inside = (steps >= 0) & (steps < x.shape[2])
        taps = x[:, :, steps.clip(0, x.shape[2] - 1)] * is_inside
        weights = mix[:, :, None] * _FILTERS[:, None]
        return jnp.einsum("kcw,ncwt->nkt", weights, taps, precision="highest")

    def outputs(x: jax.Array, dilations: jax.Array, mixes: jax.Array) -> jax.Array:
        return jax.lax.map(lambda settings: bank(x, *settings), (dilations, mixes))

    def counts(
        x: jax.Array, is_real: jax.Array, dilations: jax.Array, mixes: jax.Array, levels: jax.Array
    ) -> jax.Array:
        def above(settings: tuple[jax.Array, ...]) -> jax.Array:
            y = jnp.where(is_real[:, None], bank(x, *settings[:2]), -jnp.inf)
            return (y[:, :, None] > settings[2][:, :, None]).sum(axis=-1, dtype=jnp.float32)

        return jax.lax.map(above, (dilations, mixes, levels)).swapaxes(0, 1).reshape(len(x), -1)

    return jax.jit(outputs), jax.jit(counts)
