"""The findings in words. Those of an older model may lack any but the estimate itself."""

from collections.abc import Callable

from ladder.base import SavedState, format_table, listed, logger

#: With fewer, a class's error is known no better than to about 25 points.
_LABELS_TO_JUDGE = 10
_MOST_CLASSES_SHOWN = 12


def describe_findings(findings: SavedState) -> str:
    if "estimated_rmse" in findings:
        score, worded, unit = "rmse", "{:.4g}".format, " in root mean square"
        low, high = findings["estimated_rmse_interval"]
        context = f"Always answering with the mean would give {worded(findings['mean_rmse'])}."
    elif "estimated_error_percent" in findings:
        score, worded, unit = "error_percent", "{:.1f}%".format, ""
        low, high = findings["estimated_error_interval"]
        context = _of_classes(findings) if "by_class" in findings else ""
    else:
        return (
            "The error cannot be estimated, nor whether the unlabelled rows helped: that takes "
            "a class with two labels or more."
        )
    lines = [
        _learner_table(findings, score, worded),
        class_table(findings) if "by_class" in findings else "",
        f"Estimated error: {worded(findings[f'estimated_{score}'])}{unit} (95% interval "
        f"{worded(low)} to {worded(high)}), from {findings['held_out_labels']} labels, each held "
        "out of the learners that predicted it.",
        context,
    ]
    if f"supervised_{score}" in findings:
        lines.append(
            f"Did the unlabelled rows help? {findings['unlabeled_rows_helped'].capitalize()}: the "
            f"error is {worded(findings[f'supervised_{score}'])} without them."
        )
    return "\n".join(filter(None, lines))


def class_table(figures: SavedState) -> str:
    """With the confusion, if there are few classes; otherwise the worst of them."""
    classes, rows = figures["by_class"], []
    few = len(classes) <= _MOST_CLASSES_SHOWN
    for place, each in enumerate(classes):
        row = {
            "class": each["class"],
            "labels": each["labels"],
            "error": None,
            "95% interval": None,
        }
        if each["labels"]:
            row["error"] = f"{each['error_percent']:.0f}%"
            row["95% interval"] = "{:.0f}% to {:.0f}%".format(*each["interval"])
        if few:
            counts = zip(classes, figures["confusion"][place], strict=True)
            row |= {f"as {other['class']}": count for other, count in counts}
        rows.append((each["error_percent"] or 0, row))
    if few:
        return format_table([row for _, row in rows])
    worst = sorted(rows, key=lambda pair: -pair[0])[: _MOST_CLASSES_SHOWN // 2]
    table = format_table([row for _, row in worst])
    return f"{table}\nThose are the worst of {len(classes)} classes."


def warn_of_rare_classes(findings: SavedState) -> None:
    """The overall error hides that of a class with far fewer labels than the rest."""
    classes = findings.get("by_class", ())
    most = min(_LABELS_TO_JUDGE, max((each["labels"] for each in classes), default=0) / 2)
    if rare := [
        f"{each['class']!r} ({each['labels']})" for each in classes if each["labels"] < most
    ]:
        logger.warning(
            f"Too few labels to judge these rare classes: {listed(rare)}. Their rows may often be "
            "missed, even at a high confidence, and the estimate would not show it. Label more."
        )


def _learner_table(findings: SavedState, score: str, worded: Callable[[float], str]) -> str:
    rows = [
        {"learner": name, "held-out error": worded(each[score]), "weight": f"{each['weight']:.2f}"}
        for name, each in findings.get("learners", {}).items()
    ]
    return format_table(rows) if rows else ""


def _of_classes(findings: SavedState) -> str:
    classes = findings["by_class"]
    text = (
        f"Balanced over the classes, it is {findings['balanced_error_percent']:.1f}%. Always "
        f"naming the commonest class would give {findings['commonest_class_error_percent']:.1f}%."
    )
    if few := sum(each["labels"] < _LABELS_TO_JUDGE for each in classes):
        text += f" {few} of the {len(classes)} classes have too few labels to be judged alone."
    if "class_shares" in findings:
        shares = zip(classes, findings["class_shares"], strict=True)
        parts = [f"{share:.1%} {each['class']}" for each, share in shares]
        text += f" New rows are taken to be {listed(parts)}."
    return text
