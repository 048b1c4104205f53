"""Measures detection and labelling on labelled recordings, beside baselines on the same splits."""

from clan_training.evaluation.runner import baselines_for, evaluate
from clan_training.evaluation.study import Study
from clan_training.evaluation.table import as_table

__all__ = ["Study", "as_table", "baselines_for", "evaluate"]
