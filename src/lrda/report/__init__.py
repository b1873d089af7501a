"""One self-contained HTML page about a fitted method."""

from lrda.report.content import ReportContent
from lrda.report.page import write_report

__all__ = ["ReportContent", "write_report"]
