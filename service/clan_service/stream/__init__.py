"""Shards: engines that apply records and checkpoint."""
