"""Ordered key-value stores with fenced, atomic checkpoints."""
