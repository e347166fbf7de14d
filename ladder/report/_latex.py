"""A table for a paper. It needs no package."""

from collections.abc import Sequence

_ESCAPES = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    **{sign: f"${sign}$" for sign in "<>|"},
    # At the start of a row, LaTeX would take these for an argument of the line break before.
    **{sign: f"{{{sign}}}" for sign in "[*"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
}


def latex_table(headings: Sequence[str], rows: Sequence[Sequence[str]], comment: str) -> str:
    """A `tabular` under a comment. Without rows, it is the comment alone."""
    lines = [f"% {comment}."]
    if rows:
        header, *body = (" & ".join(map(_escaped, cells)) + r" \\" for cells in (headings, *rows))
        start = rf"\begin{{tabular}}{{{'l' * len(headings)}}}"
        lines += [start, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def _escaped(text: str) -> str:
    one_line = " ".join(text.split())
    # LaTeX would join two hyphens into a dash.
    return one_line.translate(str.maketrans(_ESCAPES)).replace("--", "-{}-{}")
