"""The report's figures, as pictures that a page can hold inline."""

import base64
import io
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from ladder.base import SavedState

Log = Sequence[SavedState]


class Picture(NamedTuple):
    description: str
    width: int
    source: str


def curves(
    title: str, lines: Mapping[str, tuple[Log, str]], *, logarithmic: bool = True
) -> Picture | None:
    """One line for each label, of a record in a log. None if no log has its record."""
    figure = Figure((5.2, 3.4), layout="constrained")
    axes, labels, lowest = figure.subplots(), [], np.inf
    for label, (log, record) in lines.items():
        if points := [
            (row["iteration"], row[record]) for row in log if row.get(record) is not None
        ]:
            axes.plot(*zip(*points, strict=True), marker="." if len(points) < 30 else "")
            labels.append(label)
            lowest = min(lowest, *(value for _, value in points))
    if not labels:
        return None
    axes.set(
        title=title, xlabel="iteration", yscale="log" if logarithmic and lowest > 0 else "linear"
    )
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        for text in axes.legend(axes.lines, labels, fontsize="small").get_texts():
            text.set_parse_math(False)  # A folder's name is not a formula.
    return _picture(figure, title)


def examples(rows: Mapping[str, np.ndarray]) -> Picture:
    """A row of panels for each version of the same examples: pictures for images, else lines."""
    clean = rows["clean"]
    low, high = np.percentile(clean, [0.1, 99.9])
    figure = Figure((10.4, 3.4), layout="constrained")
    grid = figure.subplots(len(rows), len(clean), squeeze=False, sharey=True)
    for panels, (name, batch) in zip(grid, rows.items(), strict=True):
        panels[0].set_ylabel(name)
        for axes, example in zip(panels, batch, strict=True):
            axes.set(xticks=[], yticks=[])
            if example.ndim < 3:
                axes.plot(example.T, linewidth=0.6)
                continue
            pixels = np.clip((example - low) / (high - low or 1), 0, 1)
            picture = pixels.transpose(1, 2, 0) if len(pixels) == 3 else pixels.mean(0)
            axes.imshow(picture, cmap="gray_r", vmin=0, vmax=1)
    return _picture(figure, "Corrupted, denoised and clean examples")


def _picture(figure: Figure, description: str) -> Picture:
    figure.savefig(buffer := io.BytesIO(), format="png", dpi=160)
    source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
    return Picture(description, round(100 * figure.get_figwidth()), source)
