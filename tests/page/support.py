"""Ways to work the page's session without a browser, and to read what it has saved."""

from pathlib import Path

import pandas as pd

from ladder.page import Session


def opened(classes=(), *, learns=True, **settings):
    """A session on `table.csv`, in the folder `run`."""
    session = Session(Path("run"), {"data": "table.csv", **settings}, classes)
    if learns:
        session.advisor.start()
    return session


def change(session, row, text, was=""):
    """What a tab sends to label a row."""
    return {"row": row, "key": session.cards.key(row), "label": text, "was": was}


def label(session, row, text, was=""):
    session.label([change(session, row, text, was)])


def saved():
    """The labels in `labels.csv`, by row."""
    if not Path("run/labels.csv").exists():
        return {}
    frame = pd.read_csv("run/labels.csv", dtype=str, keep_default_na=False)
    return dict(zip(frame.row.astype(int) - 1, frame.label, strict=True))
