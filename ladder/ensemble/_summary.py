"""The findings in words. Those of an older model may lack any but the estimate itself."""

from ladder.base import Cell, SavedState, format_table, listed, logger

#: With fewer, a class's error is known no better than to about 25 points.
_LABELS_TO_JUDGE = 10
_MOST_CLASSES_SHOWN = 12
PESSIMISTIC = (
    "With labels that `suggest` picked for being hard, the estimate is pessimistic, and may rise "
    "while the model improves. Only randomly drawn rows, as test data, measure it without bias."
)
_WORDINGS = {"rmse": "{:.4g}".format, "error_percent": "{:.1f}%".format}


def describe_findings(findings: SavedState) -> str:
    learners = format_table(rows) if (rows := learner_rows(findings)) else ""
    classes = class_table(findings) if "by_class" in findings else ""
    return "\n\n".join(filter(None, [learners, classes, "\n".join(sentences(findings))]))


def sentences(findings: SavedState) -> list[str]:
    """The estimate comes first."""
    if not (score := _score_of(findings)):
        return [
            "The error cannot be estimated, nor whether the unlabelled rows helped: that takes "
            "a class with two labels or more."
        ]
    worded, is_rmse = _WORDINGS[score], score == "rmse"
    unit = " in root mean square" * is_rmse
    low, high = findings["estimated_rmse_interval" if is_rmse else "estimated_error_interval"]
    lines = [
        f"Estimated error: {worded(findings[f'estimated_{score}'])}{unit} "
        f"(95% interval {worded(low)} to {worded(high)}), from {findings['held_out_labels']} "
        "labels, each held out of the learners that predicted it."
    ]
    if is_rmse:
        lines.append(f"Always answering with the mean would give {worded(findings['mean_rmse'])}.")
        if findings["held_out_labels"] < _LABELS_TO_JUDGE:
            lines.append("With so few labels, the intervals hold fewer than nine rows in ten.")
    elif "by_class" in findings:
        lines += _of_classes(findings)
    if f"supervised_{score}" in findings:
        lines.append(
            f"Did the unlabelled rows help? {findings['unlabeled_rows_helped'].capitalize()}: the "
            f"error is {worded(findings[f'supervised_{score}'])} without the learners that use "
            "them."
        )
    return lines + [PESSIMISTIC] * findings.get("has_added_labels", False)


def learner_rows(findings: SavedState) -> list[dict[str, Cell]]:
    score = _score_of(findings)
    return [
        {
            "learner": name,
            "held-out error": _WORDINGS[score](each[score]),
            "weight": f"{each['weight']:.2f}",
        }
        for name, each in findings.get("learners", {}).items()
    ]


def class_rows(figures: SavedState) -> list[dict[str, Cell]]:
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
    classes, rows = figures["by_class"], class_rows(figures)
    if len(classes) <= _MOST_CLASSES_SHOWN:
        names = [f"as {each['class']}" for each in classes]
        counts = (dict(zip(names, own, strict=True)) for own in figures["confusion"])
        return format_table([row | own for row, own in zip(rows, counts, strict=True)])
    order = sorted(range(len(rows)), key=lambda at: -(classes[at]["error_percent"] or 0))
    table = format_table([rows[at] for at in order[: _MOST_CLASSES_SHOWN // 2]])
    return f"{table}\nThose are the worst of {len(classes)} classes."


def warn_of_rare_classes(findings: SavedState) -> None:
    if rare := _rare_classes(findings):
        logger.warning(
            f"Too few labels to judge these rare classes: {rare}. Their rows may often be missed, "
            "even at a high confidence, which the estimate hides. Label more, or correct a typo."
        )


def _rare_classes(findings: SavedState) -> str:
    """The overall error hides that of a class with far fewer labels than the rest."""
    classes = findings.get("by_class", ())
    most = min(_LABELS_TO_JUDGE, max((each["labels"] for each in classes), default=0) / 2)
    # A class's only label is never held out, and so was counted as none.
    rare = [each for each in classes if each["labels"] < most]
    return listed([f"{each['class']!r} ({each['labels'] or 1})" for each in rare])


def _score_of(findings: SavedState) -> str:
    return next((score for score in _WORDINGS if f"estimated_{score}" in findings), "")


def _of_classes(findings: SavedState) -> list[str]:
    classes = findings["by_class"]
    lines = [
        f"Balanced over the classes, it is {findings['balanced_error_percent']:.1f}%. Always "
        f"naming the commonest class would give {findings['commonest_class_error_percent']:.1f}%."
    ]
    if few := sum(each["labels"] < _LABELS_TO_JUDGE for each in classes):
        lines.append(f"{few} of the {len(classes)} classes have too few labels to be judged alone.")
    if "class_shares" in findings:
        shares = zip(classes, findings["class_shares"], strict=True)
        parts = [f"{share:.1%} {each['class']}" for each, share in shares]
        lines.append(f"New rows are taken to be {listed(parts)}.")
    return lines
