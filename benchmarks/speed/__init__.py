"""Repeats the figures of docs/speed.md."""
