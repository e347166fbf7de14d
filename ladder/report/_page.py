"""Lays the report out. Everything that came from a user passes through `_text`."""

import html
from collections.abc import Iterable, Sequence

import numpy as np

from ladder.config import SETTINGS, varying
from ladder.report import _plots
from ladder.report._gathering import RunView, view_of
from ladder.runs import RunFolder

_MAX_CLASSES_SHOWN = 60
_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>ladder report</title>
<style>
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1060px; margin: 2em auto; padding: 0 1em }
h2 { border-top: 1px solid #ccc; margin-top: 2em; padding-top: 1em; overflow-wrap: anywhere }
img { max-width: 100% }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; border-bottom: 1px solid #e4e4e4; text-align: right }
tr > :first-child { text-align: left }
</style>
<h1>ladder report</h1>"""


def render_report(folders: Sequence[RunFolder]) -> str:
    views = [view_of(folder) for folder in folders]
    parts = [_HEAD, _summary(views), "<h2>Learning curves</h2>"]
    for title, record, logarithmic in (
        ("Training cost", "train_cost", True),
        ("Classification cost, with noise", "train_class_cost", True),
        ("Validation error (%)", "valid_error_percent", True),
        ("Learning rate", "learning_rate", False),
    ):
        lines = {view.name: (view.log, record) for view in views}
        parts.append(_plots.curves(title, lines, logarithmic=logarithmic))
    if not any(view.log for view in views):
        parts.append("<p>No epoch has ended yet.</p>")
    for view in views:
        parts += _details(view)
    return "\n".join(parts) + "\n</html>\n"


def _summary(views: Sequence[RunView]) -> str:
    differing = [SETTINGS[name] for name in varying([view.settings for view in views])]
    rows = [
        [
            view.name,
            *(setting.spell(view.settings.get(setting.name)) for setting in differing),
            "unknown" if view.obstacle and view.status != "finished" else view.status,
            f"{view.log[-1]['epoch'] if view.log else 0} of {view.settings['num_epochs']}",
            "" if view.confusion is None else _error(view.confusion, view.scored_on),
        ]
        for view in views
    ]
    return _table(["run", *(s.flag for s in differing), "status", "epochs", "error"], rows)


def _details(view: RunView) -> list[str]:
    parts = [f"<h2>{_text(view.name)}</h2>"]
    if view.obstacle:
        parts.append(f"<p>The model cannot be shown. {_text(view.obstacle)}</p>")
    layers = range(len(view.settings["encoder_layers"]) + 1)
    lines = {f"layer {index}": (view.log, f"train_denoising_cost_{index}") for index in layers}
    parts.append(_plots.curves("Denoising cost by layer, unweighted", lines))
    if view.examples:
        parts += ["<h3>What the decoder recovers</h3>", _plots.examples(view.examples)]
    if view.confusion is not None and len(view.classes) <= _MAX_CLASSES_SHOWN:
        parts += [f"<h3>Confusion on the {view.scored_on} rows</h3>", _confusion(view)]
    settings = [(SETTINGS[k].flag, SETTINGS[k].spell(v)) for k, v in view.settings.items()]
    return [
        *parts,
        f"<details><summary>Settings</summary>{_table(['flag', 'value'], settings)}</details>",
    ]


def _confusion(view: RunView) -> str:
    assert view.confusion is not None
    lines = [_row("th", ["true \\ predicted", *view.classes])]
    names = (*view.classes, "(not in training)")
    for true, (name, counts) in enumerate(zip(names, view.confusion, strict=False)):
        cells = ""
        for predicted, count in enumerate(counts):
            colour = "40,140,80" if predicted == true else "210,60,40"
            depth = 0.6 * np.sqrt(count / max(counts.sum(), 1))
            cells += f'<td style="background: rgba({colour},{depth:.2f})">{count}</td>'
        lines.append(f"<tr><th>{_text(name)}</th>{cells}</tr>")
    return f"<div><table>{''.join(lines)}</table></div>"


def _error(confusion: np.ndarray, rows: str) -> str:
    total = confusion.sum()
    return f"{100 * (1 - np.trace(confusion) / total):.2f}% of {total:,} {rows} rows"


def _table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    return (
        f"<div><table>{_row('th', header)}{''.join(_row('td', row) for row in rows)}</table></div>"
    )


def _row(tag: str, cells: Iterable[object]) -> str:
    return "<tr>" + "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def _text(value: object) -> str:
    return html.escape(str(value))
