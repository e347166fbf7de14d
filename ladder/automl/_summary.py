"""An estimate in words."""

from ladder.automl._estimate import Estimate
from ladder.automl._figures import wilson
from ladder.base import Cell, SavedState, format_table, listed

#: With fewer, a class's error is known no better than to about 25 points.
_LABELS_TO_JUDGE = 10
_MOST_CLASSES_SHOWN, _MOST_RARE_CLASSES = 12, 3
#: A rare class has less than this share of the commonest one's rows.
_RARE = 0.2
_WORDINGS = {"rmse": "{:.4g}".format, "error_percent": "{:.1f}%".format}
_WORDINGS["f1_percent"] = _WORDINGS["error_percent"]


def describe_estimate(estimate: Estimate) -> str:
    learners = format_table(rows) if (rows := learner_rows(estimate)) else ""
    classes = class_table(estimate.classes) if estimate.classes else ""
    return "\n\n".join(filter(None, [learners, classes, "\n".join(sentences(estimate))]))


def sentences(estimate: Estimate) -> list[str]:
    """What matters most comes first."""
    if estimate.error is None or estimate.interval is None:
        return [
            f"The error cannot be estimated, since {estimate.reason or 'no label was held out'}.",
            "Confidences and intervals hold at best for rows like the labelled ones. For an "
            "estimate, label the rows that `ladder suggest RUN --random -n 40 -o random.csv` "
            "draws, and train again with that file among the `labels`.",
            *estimate.notes,
        ]
    if estimate.metric == "f1_percent":
        return [*_of_tags(estimate, *estimate.interval), *estimate.notes]
    worded, is_rmse = _WORDINGS[estimate.metric], estimate.metric == "rmse"
    (low, high), rare = estimate.interval, _rare_classes(estimate)
    lines = [
        *map(_of_rare_class, rare[:_MOST_RARE_CLASSES]),
        f"Estimated error: {worded(estimate.error)}{' in root mean square' * is_rmse} (95% "
        f"interval {worded(low)} to {worded(high)}), from {estimate.held_out_labels} labels, each "
        "held out of the learners that predicted it.",
    ]
    if estimate.baseline is not None:
        guess = "answering with the mean" if is_rmse else "naming the commonest class"
        lines.append(f"Always {guess} would give {worded(estimate.baseline)}.")
        ranks_well = any((each.get("auc") or 0) > 0.75 for each in rare)
        if high >= estimate.baseline and not ranks_well:
            how = "no" if estimate.error >= 0.95 * estimate.baseline else "not clearly"
            lines[-1] += f" The model is {how} better than guessing so."
    if is_rmse and estimate.held_out_labels < _LABELS_TO_JUDGE:
        lines.append("With so few labels, the intervals hold fewer than nine rows in ten.")
    lines += _of_classes(estimate) if estimate.classes else []
    if estimate.without_unlabeled is not None:
        lines.append(
            f"Did the unlabelled rows help? {estimate.unlabeled_rows_helped.capitalize()}: without "
            f"them, the same learners have an error of {worded(estimate.without_unlabeled)}."
        )
    if rare:
        lines.append(f"To find more of a rare class, give `min_recall={rare[0]['class']}=0.8`.")
    return [*lines, *estimate.notes]


def contradiction(estimate: Estimate | None, error: float, rows: int) -> str:
    """A sentence, if the error on so many test rows cannot be squared with the estimate."""
    if estimate is None or estimate.interval is None:
        return ""
    noise = 1 + 2 / rows**0.5
    low, high = (
        (error / noise, error * noise) if estimate.metric == "rmse" else wilson(error / 100, rows)
    )
    if low <= estimate.interval[1] and high >= estimate.interval[0]:
        return ""
    return (
        f"The test rows contradict the estimate, with "
        f"{_WORDINGS[estimate.metric](error)}: they are unlike the labelled rows. For rows like "
        "them, trust the test."
    )


def learner_rows(estimate: Estimate) -> list[dict[str, Cell]]:
    score = "held-out F1" if estimate.metric == "f1_percent" else "held-out error"
    return [
        {
            "learner": name,
            score: _WORDINGS[estimate.metric](each[estimate.metric]),
            "weight": f"{each['weight']:.2f}",
        }
        for name, each in estimate.learners.items()
        if estimate.error is not None
    ]


def class_rows(figures: SavedState) -> list[dict[str, Cell]]:
    if "by_tag" in figures:
        return list(map(_tag_row, figures["by_tag"]))
    return [
        {
            "class": each["class"],
            "labels": each["labels"],
            "error": f"{each['error_percent']:.0f}%" if each["labels"] else "-",
            "95% interval": "{:.0f}% to {:.0f}%".format(*each["interval"])
            if each["labels"]
            else "-",
        }
        for each in figures.get("by_class", ())
    ]


def class_table(figures: SavedState) -> str:
    """With the confusion, if there are few classes; otherwise the worst of them."""
    if "by_tag" in figures:
        return format_table(class_rows(figures))
    classes, rows = figures["by_class"], class_rows(figures)
    if len(classes) <= _MOST_CLASSES_SHOWN:
        names = [f"as {each['class']}" for each in classes]
        counts = (dict(zip(names, own, strict=True)) for own in figures["confusion"])
        return format_table([row | own for row, own in zip(rows, counts, strict=True)])
    order = sorted(range(len(rows)), key=lambda at: -(classes[at]["error_percent"] or 0))
    table = format_table([rows[at] for at in order[: _MOST_CLASSES_SHOWN // 2]])
    return f"{table}\nThose are the worst of {len(classes)} classes."


def _tag_row(figures: SavedState) -> dict[str, Cell]:
    shares = {name: figures[f"{name.lower()}_percent"] for name in ("recall", "precision", "F1")}
    return {
        "tag": figures["tag"],
        "labels": figures["labels"],
        **{name: "-" if share is None else f"{share:.0f}%" for name, share in shares.items()},
        "threshold": f"{figures['threshold']:.2f}",
    }


def _of_tags(estimate: Estimate, low: float, high: float) -> list[str]:
    lines = [
        f"Estimated F1 over all pairs of row and tag: {estimate.error:.1f}% (95% interval "
        f"{low:.1f}% to {high:.1f}%), from {estimate.held_out_labels} labels, each held out of the "
        "learners that predicted it.",
        f"Always giving the commonest tags would reach {estimate.baseline:.1f}%."
        + " The model is not clearly better than guessing so." * (low <= (estimate.baseline or 0)),
    ]
    if estimate.without_unlabeled is not None:
        lines.append(
            f"Did the unlabelled rows help? {estimate.unlabeled_rows_helped.capitalize()}: without "
            f"them, the same learners have an F1 of {estimate.without_unlabeled:.1f}%."
        )
    return lines


def _rare_classes(estimate: Estimate) -> list[SavedState]:
    """The overall error hides theirs. Those with the most labels come first."""
    classes = estimate.classes.get("by_class", ())
    shares = estimate.class_shares or [each["labels"] for each in classes]
    rare = [c for c, own in zip(classes, shares, strict=True) if 0 < own < _RARE * max(shares)]
    return sorted(rare, key=lambda each: -each["labels"])


def _of_rare_class(figures: SavedState) -> str:
    (low, high), precision = figures["interval"], figures.get("precision_percent")
    parts = [
        f"The rare class {figures['class']!r}: recall {100 - figures['error_percent']:.0f}% of "
        f"{figures['labels']} held-out rows (95% interval {100 - high:.0f}% to {100 - low:.0f}%)",
        "" if precision is None else f"precision {precision:.0f}%",
        figures.get("auc") and f"ranked above another row {figures['auc']:.0%} of the time (AUC)",
    ]
    return "; ".join(filter(None, parts)) + "."


def _of_classes(estimate: Estimate) -> list[str]:
    classes, balanced = estimate.classes["by_class"], estimate.classes["balanced_error_percent"]
    lines = [f"Balanced over the classes, the error is {balanced:.1f}%."]
    if few := sum(each["labels"] < _LABELS_TO_JUDGE for each in classes):
        lines.append(f"{few} of the {len(classes)} classes have too few labels to be judged alone.")
    if estimate.class_shares:
        shares = zip(classes, estimate.class_shares, strict=True)
        parts = [f"{share:.1%} {each['class']}" for each, share in shares]
        lines.append(
            f"The labels' shares are not those of new rows, which are taken to be {listed(parts)}. "
            "`class_prior` states them."
        )
    return lines
