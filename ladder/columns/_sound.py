"""Columns that list recordings, which are read as series of mel cepstra."""

import hashlib
import importlib.util
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ladder.base import BadInput, logger
from ladder.columns._contents import Content, ContentType
from ladder.columns._rocket import Rocket, z_scores
from ladder.columns._type import Context, Guess
from ladder.pretrained import PretrainedNetworks
from ladder.table import SOUND_SUFFIXES, Column, Table
from ladder.tasks import Task

_FRAME_SECONDS, _HOP_SECONDS, _FRAMES_A_BLOCK = 0.025, 0.01, 1000
_BANDS, _CEPSTRA, _LOWEST_HERTZ, _HIGHEST_HERTZ = 40, 13, 50, 12_000
#: Relative to a recording's loudest band: what is fainter is silence, and is cut off at the ends.
_FLOOR, _SILENCE = 1e-7, 1e-4
_SAMPLED_FILES = 50
#: A recording's mean spectrum is partly that of its voice or microphone, so some of it is removed.
_SEGMENTS, _MEAN_REMOVED, _FILTERS_WEIGHT = 6, 0.6, 0.4


@dataclass(frozen=True, eq=False)
class SoundFeatures(Rocket):
    """Reads a recording of any rate up to the `highest` frequency, whatever its loudness."""

    kind = "sound"
    highest: float
    #: The files that a warning has named already.
    named: set[str] = field(default_factory=set, compare=False)

    def series(self, cell: str) -> np.ndarray | None:
        from scipy.fft import dct

        if not cell:
            return None
        try:
            powers = mel_powers(cell, self.highest)
        except (OSError, RuntimeError):
            self._name(cell, "is missing or damaged")
            return None
        if not len(powers) or not (peak := powers.max()) > 1e-12:
            self._name(cell, "is silent")
            return None
        audible = np.flatnonzero(powers.max(axis=1) > _SILENCE * peak)
        logs = np.log(powers[audible[0] : audible[-1] + 1] / peak + _FLOOR)
        return dct(logs, norm="ortho")[:, :_CEPSTRA].T

    def features(self, sample: Sequence[np.ndarray]) -> np.ndarray:
        """Return the filters' features of each recording, and the mean cepstra of its segments.

        The segments are added because the filters ignore the order of events.
        """
        outlines = []
        for series in sample:
            frames = np.linspace(0, series.shape[1], 50 * _SEGMENTS, endpoint=False).astype(int)
            segments = series[:, frames].reshape(_CEPSTRA, _SEGMENTS, -1).mean(axis=2)
            segments -= _MEAN_REMOVED * segments.mean(axis=1, keepdims=True)
            outlines.append((segments / (self.spreads + 1e-9)).ravel() / segments.size**0.5)
        return np.hstack([_FILTERS_WEIGHT * super().features(sample), outlines])

    def key(self, cell: str) -> bytes:
        with suppress(OSError), Path(cell).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()
        return b""

    def _name(self, cell: str, fault: str) -> None:
        if cell not in self.named:
            self.named.add(cell)
            logger.warning(f"{cell} {fault}, so it is skipped.")


@dataclass(frozen=True)
class Sound(ContentType):
    """The path of a recording, from the table's own folder."""

    name = "sound"

    @classmethod
    def guess(cls, column: Column, context: Context) -> Guess | None:
        if lists_recordings(column):
            files = [file for file in context.table.paths(column) if file]
            if context.is_alone or any(file.is_file() for file in files[:_SAMPLED_FILES]):
                return Guess(cls(), "it lists recordings")
        return None

    def cells(self, table: Table, column: Column) -> list[str]:
        if not importlib.util.find_spec("soundfile"):
            raise BadInput('Recordings need an extra: pip install "ladder-jax[sound]".')
        return [str(file or "") for file in table.paths(column)]

    def fit(
        self,
        name: str,
        cells: Sequence[str],
        networks: PretrainedNetworks,
        task: Task,
        targets: np.ndarray,
    ) -> Content:
        import soundfile

        rates = [2 * _HIGHEST_HERTZ]
        for cell in cells[:: 1 + len(cells) // _SAMPLED_FILES]:
            with suppress(OSError, RuntimeError):
                rates.append(soundfile.info(cell).samplerate)
        # Above the frequencies that every file has, the rate itself would tell the files apart.
        return SoundFeatures(name, self.name, 0.475 * min(rates)).for_cells(cells)

    def rough_features(self, column: Column, rows: np.ndarray, context: Context) -> np.ndarray:
        cells, x = self.cells(context.table, column), np.zeros((len(rows), _CEPSTRA))
        reader = SoundFeatures(column.name, self.name, 3800, named=set(cells))
        for place, row in enumerate(rows):
            if (series := reader.series(cells[row])) is not None:
                x[place] = series.mean(axis=1)
        return z_scores(x)

    def input_form(self) -> str:
        return "It cannot be exported."


def lists_recordings(column: Column) -> bool:
    """Return whether every filled cell of a column is the name of a recording's file."""
    names = column.present.texts[1:] if column.has_words else []
    return bool(names) and all(name.lower().endswith(SOUND_SUFFIXES) for name in names)


def mel_powers(path: str, highest: float) -> np.ndarray:
    """Return the power in each mel band of each frame. The file is read a block at a time."""
    import soundfile

    with Path(path).open("rb") as stream, soundfile.SoundFile(stream) as file:
        size, hop = (round(s * file.samplerate) for s in (_FRAME_SECONDS, _HOP_SECONDS))
        bands = _mel_bands(np.fft.rfftfreq(2 * size, 1 / file.samplerate), highest)
        window, parts = np.hanning(size), [np.zeros((0, _BANDS), np.float32)]
        for block in file.blocks(hop * _FRAMES_A_BLOCK + size - hop, size - hop, always_2d=True):
            if len(block) >= size:
                mono = np.nan_to_num(block.mean(axis=1))
                frames = np.lib.stride_tricks.sliding_window_view(mono, size)[::hop]
                powers = np.square(abs(np.fft.rfft(frames * window, 2 * size))) @ bands
                parts.append(powers.astype(np.float32))
    return np.concatenate(parts)


def _mel_bands(hertz: np.ndarray, highest: float) -> np.ndarray:
    """Return the weight of each frequency in each of some triangles, even on the mel scale."""
    edges = np.geomspace(700 + _LOWEST_HERTZ, 700 + highest, _BANDS + 2) - 700
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(_BANDS)]
    return np.transpose(triangles)
