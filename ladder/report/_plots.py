"""The report's figures, as pictures that a page can hold inline."""

import base64
import io
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.patches import Patch

from ladder.base import Cell, SavedState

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


def kept(shares: np.ndarray, accuracies: np.ndarray) -> Picture:
    figure, axes = _panel(title := "Accuracy against the share of rows kept")
    axes.plot(100 * shares, 100 * accuracies)
    axes.set(xlabel="surest held-out rows kept (%)", ylabel="accuracy (%)", xlim=(0, 100))
    axes.grid(alpha=0.3)
    return _picture(figure, title)


def against_labels(labels: np.ndarray, answers: np.ndarray) -> Picture:
    figure, axes = _panel(title := "Held-out predictions and their intervals")
    axes.vlines(labels, answers[:, 1], answers[:, 2], alpha=0.2)
    axes.plot(labels, answers[:, 0], ".")
    axes.axline((labels.mean(), labels.mean()), slope=1, color="grey", linewidth=0.8)
    axes.set(xlabel="label", ylabel="prediction")
    return _picture(figure, title)


def bars(title: str, pairs: Sequence[Sequence[Cell]]) -> Picture:
    figure, axes = _panel(title)
    names, values = zip(*pairs, strict=True)
    axes.barh(range(len(names)), values)
    axes.set_yticks(range(len(names)), [name[:30] for name in names], parse_math=False)
    axes.set(xlabel="how far shuffling it moves the answers")
    axes.invert_yaxis()
    return _picture(figure, title)


def feature_map(
    places: np.ndarray, values: np.ndarray, labeled: int, classes: Sequence[Cell]
) -> Picture:
    """The first `labeled` rows are ringed and coloured by their label; the rest, by prediction."""
    figure, axes = _panel(title := "Map of the learned features; labelled rows are ringed")
    limits = (-0.5, max(len(classes), 10) - 0.5) if classes else (values.min(), values.max())
    scheme = "viridis" if not classes else "tab10" if len(classes) <= 10 else "turbo"
    x, y = places.T
    colours: dict[str, Any] = {"cmap": scheme, "vmin": limits[0], "vmax": limits[1]}
    axes.scatter(
        x[labeled:], y[labeled:], c=values[labeled:], s=6, alpha=0.5, linewidths=0, **colours
    )
    marks = axes.scatter(
        x[:labeled], y[:labeled], c=values[:labeled], s=26, edgecolors="k", **colours
    )
    axes.set(xticks=[], yticks=[])
    if not classes:
        figure.colorbar(marks)
    elif len(classes) <= 12:
        keys = [Patch(color=colour) for colour in marks.to_rgba(np.arange(len(classes)))]
        legend = figure.legend(
            keys, [str(name)[:20] for name in classes], loc="outside right center", fontsize="small"
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
    return _picture(figure, title)


def thumbnail(image: np.ndarray) -> str:
    """Of an image with its channels first."""
    pixels = (image - image.min()) / (np.ptp(image) or 1)
    picture = pixels.transpose(1, 2, 0) if len(pixels) == 3 else pixels.mean(0)
    imsave(buffer := io.BytesIO(), np.ascontiguousarray(picture), cmap="gray", format="png")
    return _inline(buffer)


def _panel(title: str) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 3.6), layout="constrained")
    figure.suptitle(title, fontsize="medium")
    return figure, figure.subplots()


def _picture(figure: Figure, description: str) -> Picture:
    # A name in a script that the font lacks shows as boxes, which is no reason for a warning.
    with warnings.catch_warnings(action="ignore"):
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=160)
    return Picture(description, round(100 * figure.get_figwidth()), _inline(buffer))


def _inline(png: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
