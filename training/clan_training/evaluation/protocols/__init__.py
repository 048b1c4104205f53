"""Each protocol plans the trials of one kind of evaluation."""
