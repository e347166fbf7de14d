"""One self-contained HTML page about some runs, and its numbers and figures as files."""

from ladder.report._export import export_report
from ladder.report._page import Report

__all__ = ["Report", "export_report"]
