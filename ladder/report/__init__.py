"""One self-contained HTML page about some runs."""

from ladder.report._page import render_report

__all__ = ["render_report"]
