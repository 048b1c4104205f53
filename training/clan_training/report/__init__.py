"""Self-contained HTML reports."""

from clan_training.report.pages import write_evaluation_report, write_training_report

__all__ = ["write_evaluation_report", "write_training_report"]
