"""Ways to work the page's session without a browser."""

from pathlib import Path

from ladder.page import Session


def opened(classes=(), *, learns=True, **settings):
    """A session on `table.csv`, in the folder `run`."""
    session = Session(Path("run"), {"data": "table.csv", **settings}, classes)
    if learns:
        session.advisor.start()
    return session


def change(session, row, text, was=""):
    """What a tab sends to label a row."""
    return {"row": row, "key": f"{session.table.keys[row]:x}", "label": text, "was": was}


def label(session, row, text, was=""):
    session.label([change(session, row, text, was)])
