"""The report's figures, as pictures that a page can hold inline."""

import base64
import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import imsave
from matplotlib.patches import Patch
from matplotlib.ticker import LogFormatter

from ladder.base import Cell
from ladder.report._curves import Curve

_COLOURS, _DASHES = 10, ("-", "--", ":", "-.")
#: The letters that fit in a line of a legend, and that line's height in inches.
_LEGEND_LETTERS, _LEGEND_LINE = 52, 0.18


class Picture(NamedTuple):
    description: str
    width: int
    source: str
    figure: Figure


class _PlainTicks(LogFormatter):
    """Labels those ticks of a logarithmic axis that have room, without an exponent."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return super().__call__(x, pos) and f"{x:g}"


def curves(
    title: str, lines: Sequence[Curve], *, logarithmic: bool = True, legend: bool = True
) -> Picture | None:
    """Plot each curve's mean over its seeds, in a band of one standard deviation.

    Without any curve, the result is None.
    """
    if not lines:
        return None
    labels = [textwrap.fill(line.label, _LEGEND_LETTERS) for line in lines] * legend
    legend_height = _LEGEND_LINE * sum(label.count("\n") + 1 for label in labels)
    figure = Figure((5.2, 3.4 + legend_height), layout="constrained")
    axes = figure.subplots()
    is_logarithmic = logarithmic and all(line.values.min() > 0 for line in lines)
    for number, (_, iterations, values) in enumerate(lines):
        colour, dashes = f"C{number % _COLOURS}", _DASHES[number // _COLOURS % len(_DASHES)]
        mean, marker = values.mean(axis=0), "." if len(iterations) < 30 else ""
        axes.plot(iterations, mean, color=colour, linestyle=dashes, marker=marker)
        if len(values) > 1:
            spread = values.std(axis=0, ddof=1)
            # A logarithmic axis has no room for a band that reaches zero.
            lower = np.where(is_logarithmic & (mean <= spread), values.min(axis=0), mean - spread)
            axes.fill_between(iterations, lower, mean + spread, color=colour, alpha=0.2, lw=0)
    axes.set(title=title, xlabel="iteration", yscale="log" if is_logarithmic else "linear")
    if is_logarithmic:  # An error of 20% reads better than one of 2 × 10¹.
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(_PlainTicks(minor_thresholds=(2, 0.5)))
    axes.grid(alpha=0.3)
    if labels:
        keys = figure.legend(
            axes.lines, labels, loc="outside lower center", fontsize="small", frameon=False
        )
        for text in keys.get_texts():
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
    """Plot rows in two dimensions, coloured by `values`, with the first `labeled` rows ringed."""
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
    """Return a channels-first image as a PNG data URL."""
    pixels = (image - image.min()) / (np.ptp(image) or 1)
    picture = pixels.transpose(1, 2, 0) if len(pixels) == 3 else pixels.mean(0)
    imsave(buffer := io.BytesIO(), np.ascontiguousarray(picture), cmap="gray", format="png")
    return _inline(buffer)


def _panel(title: str) -> tuple[Figure, Axes]:
    figure = Figure((5.2, 3.6), layout="constrained")
    figure.suptitle(title, fontsize="medium")
    return figure, figure.subplots()


def as_pdf(picture: Picture) -> bytes:
    """The figure as vectors. Its fonts are TrueType, since publishers refuse Type 3."""
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        return _saved(picture.figure, format="pdf", metadata={"CreationDate": None}).getvalue()


def _picture(figure: Figure, description: str) -> Picture:
    source = _inline(_saved(figure, format="png", dpi=160))
    return Picture(description, round(100 * figure.get_figwidth()), source, figure)


def _saved(figure: Figure, **options: Any) -> io.BytesIO:
    # A name in a script that the font lacks shows as boxes, which is no reason for a warning.
    with warnings.catch_warnings(action="ignore"):
        figure.savefig(buffer := io.BytesIO(), **options)
    return buffer


def _inline(png: io.BytesIO) -> str:
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
