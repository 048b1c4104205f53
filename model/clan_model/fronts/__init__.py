"""Fronts scale a modality's raw windows, fill their gaps and compute their plain features."""
