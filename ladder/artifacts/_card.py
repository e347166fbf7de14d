"""What a model file says of itself, for someone who has only that."""

from ladder.artifacts._model import Model
from ladder.base import StateDict, format_table, listed
from ladder.ensemble import describe_findings

_MOST_COLUMNS_SHOWN = 200


def card_of(model: Model) -> StateDict:
    codec = model.codec
    unused = codec.featurizer.unused_columns(codec.table)
    columns = [
        {
            "name": name,
            "type": "category" if isinstance(kind, tuple) else kind or "number",
            "categories": list(kind) if isinstance(kind, tuple) else None,
        }
        for name, kind in (codec.table or {}).items()
        if name not in unused
    ]
    return {
        "task": codec.task.kind,
        "classes": list(codec.classes) or None,
        "columns": columns or None,
        "input_shape": list(codec.layout.shape),
        "networks": [
            {"name": e.name, "revision": e.revision, "sha256": e.sha256, "packed": bool(e.packed)}
            for e in codec.embeddings
        ],
        **model.training.get("findings", {}),
    }


def card_in_words(model: Model) -> str:
    card, codec = card_of(model), model.codec
    what = f"one of {len(codec.classes)} classes ({listed(codec.classes, 100)})"
    lines = [
        f"It predicts {codec.label_column or 'label'!r}, {what if codec.classes else 'a number'}."
    ]
    if columns := card["columns"]:
        rows = [each | {"categories": listed(each["categories"] or ())} for each in columns]
        lines += [f"It reads these {len(rows)} columns:", format_table(rows[:_MOST_COLUMNS_SHOWN])]
    else:
        lines.append(f"It reads {codec.layout.describe()}.")
    lines += [
        f"It {'holds' if each['packed'] else 'needs'} the network {each['name']} (revision "
        f"{each['revision'] or 'unknown'}, SHA-256 {each['sha256']})."
        for each in card["networks"]
    ]
    findings = model.training.get("findings")
    lines.append(describe_findings(findings) if findings else "It has no estimate of its error.")
    return "\n".join(lines)
