"""What a model file says of itself, for someone who has only that."""

from ladder.automl._licences import terms_of
from ladder.automl._model import Model
from ladder.automl._summary import describe_estimate
from ladder.base import StateDict, format_table, listed

_MOST_COLUMNS_SHOWN = 200


def card_of(model: Model) -> StateDict:
    preprocessor = model.preprocessor
    unused = preprocessor.featurizer.unused_columns(preprocessor.table)
    columns = [
        {
            "name": name,
            "type": "category" if isinstance(kind, tuple) else kind or "number",
            "categories": list(kind) if isinstance(kind, tuple) else None,
        }
        for name, kind in (preprocessor.table or {}).items()
        if name not in unused
    ]
    return {
        "task": preprocessor.task.kind,
        "classes": list(preprocessor.outcomes) or None,
        "columns": columns or None,
        "input_shape": list(preprocessor.layout.shape),
        "networks": [
            {"name": e.name, "revision": e.revision, "sha256": e.sha256, "packed": bool(e.packed)}
            | ({"licence": e.network.files.licence} if e.packed else {})
            for e in preprocessor.embeddings
        ],
        **(model.estimate.to_json() if model.estimate else {}),
    }


def card_in_words(model: Model) -> str:
    card, preprocessor = card_of(model), model.preprocessor
    names = card["classes"] or ()
    some = "any of {} tags" if card["task"] == "tags" else "one of {} classes"
    what = f"{some.format(len(names))} ({listed(names, 100)})"
    name = preprocessor.label_column or "label"
    lines = [f"It predicts {name!r}, {what if names else 'a number'}."]
    if columns := card["columns"]:
        rows = [each | {"categories": listed(each["categories"] or ())} for each in columns]
        lines += [f"It reads these {len(rows)} columns:", format_table(rows[:_MOST_COLUMNS_SHOWN])]
    else:
        lines.append(f"It reads {preprocessor.layout.describe()}.")
    for each in card["networks"]:
        revision = each["revision"] or "unknown"
        network = f"the network {each['name']} (revision {revision}, SHA-256 {each['sha256']})"
        if each["packed"]:
            lines.append(f"It holds {network}, with its weights. {terms_of(each['licence'])}")
        else:
            lines.append(f"It needs {network}.")
    estimate = model.estimate
    lines.append(describe_estimate(estimate) if estimate else "It has no estimate of its error.")
    return "\n".join(lines)
