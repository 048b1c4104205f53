"""Scores windows in shared batches, with the bundles now on disk."""
