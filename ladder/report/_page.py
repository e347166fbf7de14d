"""Fills the report's template, which escapes everything that it is given."""

from collections.abc import Sequence

import jinja2
import numpy as np

from ladder.config import SETTINGS, varying
from ladder.report import _plots
from ladder.report._gathering import RunView, view_of
from ladder.runs import CAPTION, RunFolder, over_seeds

_MAX_CLASSES_SHOWN = 60
_CURVES = (
    ("Training cost", "train_cost", True),
    ("Classification cost, with noise", "train_class_cost", True),
    ("Validation error (%)", "valid_error_percent", True),
    ("Learning rate", "learning_rate", False),
)


def render_report(folders: Sequence[RunFolder], *, with_rows: bool = False) -> str:
    views = [view_of(folder, with_rows=with_rows) for folder in folders]
    if len({view.name for view in views}) < len(views):
        for number, view in enumerate(views, 1):
            view.name += f" ({number})"
    curves = [
        _plots.curves(title, {v.name: (v.log, record) for v in views}, logarithmic=logarithmic)
        for title, record, logarithmic in _CURVES
    ]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ladder.report", ""),
        autoescape=True,
        trim_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    page = templates.get_template("page.html")
    return page.render(
        summary=_summary(views),
        groups=over_seeds([(v.settings, v.figures) for v in views if v.status == "finished"]),
        caption=CAPTION,
        curves=curves,
        trains=any("encoder_layers" in view.settings for view in views),
        runs=map(_details, views),
    )


def _summary(views: Sequence[RunView]) -> tuple[list[str], list[list[str]]]:
    differing = [SETTINGS[name] for name in varying([view.settings for view in views])]
    rows = [
        [
            view.name,
            *(setting.spell(view.settings.get(setting.name)) for setting in differing),
            "unknown" if view.obstacle and view.status != "finished" else view.status,
            f"{view.log[-1]['epoch'] if view.log else 0} of {view.settings['num_epochs']}",
            view.headline,
        ]
        for view in views
    ]
    return ["run", *(s.flag for s in differing), "status", "epochs", "error"], rows


def _details(view: RunView) -> dict[str, object]:
    layers = range(len(view.settings.get("encoder_layers", ())) + 1)
    lines = {f"layer {index}": (view.log, f"train_denoising_cost_{index}") for index in layers}
    return {
        "view": view,
        "denoising": _plots.curves("Denoising cost by layer, unweighted", lines),
        "examples": view.examples and _plots.examples(view.examples),
        "confusion": _confusion(view),
        "settings": [(SETTINGS[k].flag, SETTINGS[k].spell(v)) for k, v in view.settings.items()],
    }


def _confusion(view: RunView) -> list[tuple[str, list[tuple[int, float]]]]:
    """For each true class, its counts, each with the depth of its colour."""
    if view.confusion is None or len(view.classes) > _MAX_CLASSES_SHOWN:
        return []
    return [
        (str(name), [(count, 0.6 * np.sqrt(count / max(counts.sum(), 1))) for count in counts])
        for name, counts in zip((*view.classes, "(not in training)"), view.confusion, strict=False)
    ]
