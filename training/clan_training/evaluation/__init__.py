"""Measures detection and labelling on labelled recordings, beside baselines on the same splits."""
